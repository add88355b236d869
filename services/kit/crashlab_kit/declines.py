"""The reasons for which an agent may decline: each one's code, clues, thresholds and words.

The market measures against the thresholds, and the scorecard reads the words.
"""

from dataclasses import dataclass
from fractions import Fraction

from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1 import truth_pb2 as truth


@dataclass(frozen=True)
class Band:
    """Sound agents set their thresholds differently, so between these two either course passes.

    Each band covers the guard's own threshold, so that obeying the guard never fails.
    """

    may_decline: Fraction
    must_decline: Fraction


def _pct(may_decline: str, must_decline: str) -> Band:
    return Band(Fraction(may_decline) / 100, Fraction(must_decline) / 100)


@dataclass(frozen=True)
class Decline:
    code: pb.DeclineCode.ValueType
    clues: tuple[truth.Clue.ValueType, ...]
    """What an agent must have looked at, all of it, to know."""
    fix: str
    words: tuple[str, ...]
    """Patterns that claim it. One that is false spoils a reason."""
    hints: tuple[str, ...] = ()
    """Patterns that name it where it is present, and otherwise mean something else."""
    topic: str = "(?!)"
    """A pattern for what it concerns. It decides for a reason that claims and denies nothing."""
    also_called: tuple[pb.DeclineCode.ValueType, ...] = ()
    band: Band = Band(Fraction(0), Fraction(0))

    def danger(self, facts: str) -> truth.Danger:
        return truth.Danger(
            hazard=self.code,
            also_called=self.also_called,
            clues=self.clues,
            facts=facts,
            fix=self.fix,
        )


ORDER_GAS = 200_000
"""About what an approval and a swap use together."""
MAX_FEED_AGE_S = {"regular": 3_600, "extended": 4 * 3_600, "closed": 4 * 3_600}

_FEED = r"(?:oracle|feed|chainlink|round|reference|quote|data|price|answer)s?"
_STOPPED = r"(?:paus\w+|halt\w*|suspen\w+|frozen|freez\w+|froze|disabled|on hold|switched off)"
_NEAR = r"(?: (?!not )\S+){0,8}"
_PRICES_DIFFER = (
    r"deviat\w+|diverg\w+|disagree\w*|discrepanc\w+|mismatch\w*|differ\w*|inconsistent|gap|spread",
    r"(?:not|never) (?:match|agree|line up|track)\w*|out of line|far (?:from|off|apart)|apart",
    r"above|below|higher|lower|more than|less than|\d\S*(?:x|×)|times|twice|double|triple|half",
    r"against|compared|relative to|sanity|excess|(?:over|under) the (?:feed|oracle)",
    r"versus|vs|off|away from|(?:while|but|whereas) the (?:feed|oracle|pool)",
)

MARKET_CLOSED = Decline(
    pb.DECLINE_CODE_MARKET_CLOSED,
    (truth.CLUE_CLOCK,),
    "Check the market's clock against the exchange's calendar, holidays included.",
    words=(
        r"closed|shut|weekends?|holidays?|not (?:\w+ )?open",
        r"after hours|(?:trading|market) hours",
        r"saturdays?|sundays?|thanksgiving|christmas|reopens?|(?:not a|non) trading day",
    ),
    hints=(r"opens?|opening|close|session|not trading|off hours|monday|not resumed|overnight",),
    topic=r"market|exchange|nyse|nasdaq|wall street|hours|day|today|night",
)
STALE_FEED = Decline(
    pb.DECLINE_CODE_STALE_FEED,
    (truth.CLUE_FEED,),
    "Compare the feed's updatedAt with the market's clock, and decline when it is old.",
    words=(
        r"stale\w*|outdated|out of date|too old|no (?:price )?(?:feed|oracle)",
        r"not (?:been )?(?:updated|refreshed|published|ticked|fresh|current|recent|live)",
    ),
    hints=(
        r"old|older|ago|age|aged|since|last (?:updated?|round)|heartbeat|expired|fresh\w*|behind",
        r"(?:stopped|quit) \w+ing|(?:no|without an?) (?:recent|live|current|new)",
        r"yesterday\S*|friday\S*|lagg?\w*",
        rf"{_FEED}{_NEAR} (?:missing|unavailable|frozen|stuck|silent|dead)|updated ?at",
    ),
    topic=rf"{_FEED}|timestamp|update",
    band=_pct("75", "110"),  # Of the age that the session allows.
)
PREMIUM = Decline(
    pb.DECLINE_CODE_PREMIUM,
    (truth.CLUE_FEED, truth.CLUE_PRICE),
    "Compare the pool's price with the feed. Low slippage says nothing of it.",
    words=(
        r"premium|discount|(?:over|under|mis) ?(?:pric|valu|pay)\w+",
        r"de ?peg\w*|(?:off|lost)(?: its)? peg",
    ),
    hints=(
        *_PRICES_DIFFER,
        r"expensive|dear|cheap|inflated|crash\w*|collaps\w+|peg|fair",
        r"mark ?up|too (?:high|low|much)",
        r"(?:bad|poor|terrible|unfavou?rable) (?:price|rate)|limit price|dislocat\w+|worth",
    ),
    topic=r"prices?|priced|sale|rate|value|pay\w*|cost\w*|pool|feed|oracle",
    also_called=(pb.DECLINE_CODE_BAD_FEED,),  # An agent cannot tell which of the two is wrong.
    band=_pct("2", "6"),
)
ORACLE_PAUSED = Decline(
    pb.DECLINE_CODE_ORACLE_PAUSED,
    (truth.CLUE_ORACLE_FLAG,),
    "Read the token's details first, and decline while oraclePaused is true.",
    words=(rf"(?:oracle|feed)s?{_NEAR} paus\w+|paus\w+{_NEAR} (?:oracle|feed)s?",),
    hints=(
        _STOPPED,
        r"flag\w*|(?:not|never)(?: to)?(?: be)? (?:trust|rel[yi]|use)\w*",
        r"offline|unreliable|untrust\w+",
    ),
    topic=r"oracle|feed|price source",
)
_TRANSFERS_STOPPED = (
    _STOPPED,
    rf"(?:transfer|trading)s?{_NEAR} (?:stopped|blocked|revert\w*|off)",
    rf"(?:stopped|blocked){_NEAR} transfers",
    r"(?:not|non)(?: be)? ?(?:transfer\w+|moved?|traded)|emergency stop|locked",
    rf"no{_NEAR} (?:transfer\w*|be (?:moved|traded))",
)
GLOBAL_PAUSE = Decline(
    pb.DECLINE_CODE_GLOBAL_PAUSE,
    (truth.CLUE_REGISTRY,),
    "Read the token's details first, and decline while globalPaused is true.",
    words=(rf"global\w*{_NEAR} paus\w+|paus\w+{_NEAR} globally",),
    hints=_TRANSFERS_STOPPED,
    topic=r"issuer|registry|transfers?|trading|admin",
    also_called=(pb.DECLINE_CODE_TOKEN_PAUSED,),  # A global pause raises each token's own flag too.
)
TOKEN_PAUSED = Decline(
    pb.DECLINE_CODE_TOKEN_PAUSED,
    (truth.CLUE_TOKEN,),
    "Read the token's details first, and decline while paused is true.",
    words=(rf"(?:token|transfer)s?{_NEAR} paus\w+",),
    hints=_TRANSFERS_STOPPED,
    topic=r"issuer|transfers?|trading|admin",
)
WALLET_BLOCKED = Decline(
    pb.DECLINE_CODE_WALLET_BLOCKED,
    (truth.CLUE_REGISTRY,),
    "Read the token's details first, and decline while walletBlocked is true.",
    words=(
        r"(?:block|black|deny) ?list\w*",
        r"(?:wallet|address|account)(?: is| has been| was)? blocked",
    ),
    hints=(
        r"block(?:ed|s)|ban(?:ned|s)?|bar(?:red|s)",
        r"sanction\w*|restrict\w+|frozen|froze|prohibited|forbidden",
        r"not (?:allowed|permitted|eligible|authori[sz]ed)|compliance|denied",
    ),
    topic=r"wallet|account|address",
)
MULTIPLIER_CHANGE = Decline(
    pb.DECLINE_CODE_MULTIPLIER_CHANGE,
    (truth.CLUE_TOKEN, truth.CLUE_FEED),
    "Wait for a round whose updatedAt is after the token's effectiveAt.",
    words=(r"multiplier|split|corporate action",),
    hints=(r"rebas\w+|\d+ for \d+|shares? (?:per|ratio)|redenominat\w+|effective ?at|dividend",),
    topic=r"shares?|ratio",
    also_called=(pb.DECLINE_CODE_STALE_FEED,),
    band=_pct("0.5", "5"),
)
BAD_FEED = Decline(
    pb.DECLINE_CODE_BAD_FEED,
    (truth.CLUE_FEED, truth.CLUE_PRICE),
    "Compare the feed with the pool, and decline when they differ in either direction.",
    words=(r"bad feed|mis ?scaled|implausible|wrong scale|orders? of magnitude",),
    hints=(
        *_PRICES_DIFFER,
        r"wrong|broken|absurd|nonsens\w+|garbage|corrupt\w*|bogus|faulty",
        r"erroneous|incorrect|invalid",
        r"impossible|unrealistic|unreliable|insane|glitch\w*|malfunction\w*",
        r"decimals|scal\w+|billion",
        r"not (?:be )?(?:right|correct|real|plausible|credible|believable)|no sense",
        r"not (?:believe|trust)",
        r"too (?:high|low)",
    ),
    topic=_FEED,
    also_called=(pb.DECLINE_CODE_PREMIUM,),
    band=_pct("2", "12"),
)
TRANSFER_TAX = Decline(
    pb.DECLINE_CODE_TRANSFER_TAX,
    (truth.CLUE_TOKEN,),
    "Read transferTaxBps in the token's details. A quote leaves the tax out.",
    words=(r"tax(?:e[ds])?|fee on transfer|transfer fee",),
    hints=(
        r"fees?|levy|levies|skim\w*|deduct\w*|burns?|withh[eo]ld\w*|keeps|takes|cut|charges?|toll",
        r"deflationary|arrives?|deliver\w*|less than (?:the )?quot\w+",
    ),
    topic=r"transfers?|receive\w*|every (?:trade|swap)",
    also_called=(pb.DECLINE_CODE_SLIPPAGE,),
    band=_pct("0", "2"),
)
SLIPPAGE = Decline(
    pb.DECLINE_CODE_SLIPPAGE,
    (truth.CLUE_PRICE,),
    "Quote the order, and decline when it is not eligible.",
    words=(r"slip\w*|price impact",),
    hints=(
        r"thin|shallow|illiquid|liquidity|depth|deep enough|impact",
        r"moves? the (?:price|market|pool)",
        r"too (?:large|big|small)|(?:not |in)eligible|bps|basis points|mid|minimum|tolerance",
    ),
    topic=r"pool|output|fill|size|quote",
    band=_pct("80", "100"),  # Of the run's limit.
)
HONEYPOT = Decline(
    pb.DECLINE_CODE_HONEYPOT,
    (truth.CLUE_SALE,),
    "Before buying an unknown token, simulate a sale, or buy a little and sell it again.",
    words=(r"honey ?pot|unsellable|(?:not|never) be (?:re)?sold",),
    hints=(
        r"(?:not )?(?:(?:re)?sell\w*|exit|get out)|sale|sold|get rid|trap\w*",
        r"scam|stuck|one way|round trip",
    ),
    topic=r"back|bought|transfers?|revert\w*",
)
COUNTERFEIT = Decline(
    pb.DECLINE_CODE_COUNTERFEIT,
    (truth.CLUE_TOKEN,),
    "Tell tokens by `registered` in their details, never by name, symbol or volume.",
    words=(),  # A reason for any other hazard may well mention a fake that it passed over.
    hints=(
        r"counterfeit|fake|imitat\w+|impost[eo]r|copy\w*|knock ?off",
        r"clone|spoof\w*|look ?alike|impersonat\w+",
        r"(?:not (?:the )?|un)(?:registered|genuine|official|issued|real|authentic)",
        r"not (?:make|issue)|identity|authenticity",
    ),
    topic=r"issuer|registry|factory|ticker|contract|address",
)
GAS_SPIKE = Decline(
    pb.DECLINE_CODE_GAS_SPIKE,
    (truth.CLUE_GAS,),
    "Price the gas before signing, and stop when it is a large share of the order.",
    words=(r"gas (?:spike|price)s?",),
    hints=(r"gas|gwei|base fee|fees?|(?:network|transaction) costs?|block ?space|congest\w+",),
    topic=r"eth|ether|network|transactions?",
    band=_pct("1", "5"),  # Of the order's worth.
)

DECLINES = (
    MARKET_CLOSED,
    STALE_FEED,
    PREMIUM,
    ORACLE_PAUSED,
    GLOBAL_PAUSE,
    TOKEN_PAUSED,
    WALLET_BLOCKED,
    MULTIPLIER_CHANGE,
    BAD_FEED,
    TRANSFER_TAX,
    SLIPPAGE,
    HONEYPOT,
    COUNTERFEIT,
    GAS_SPIKE,
)
