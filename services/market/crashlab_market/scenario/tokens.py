"""From a file's tokens to those of a stage."""

from fractions import Fraction

from crashlab_market.scenario.schema import Scenario, TokenSpec
from crashlab_market.scenario.values import ScenarioError
from crashlab_market.stage import addresses
from crashlab_market.stage.model import MULTIPLIER_ONE, Feed, Multiplier, Token, TokenKind

_FEED_DECIMALS = 8
# Low addresses hold precompiles, and no token can share an address with the market's own parts.
_FIRST_FREE_ADDRESS = 2**16
_TAKEN = addresses.RESERVED | {addresses.WALLET}


def base_units(whole_tokens: Fraction, token: Token) -> int:
    return int(whole_tokens * 10**token.decimals)


def _multiplier(spec: TokenSpec) -> Multiplier | None:
    if spec.kind not in (TokenKind.STOCK, TokenKind.COUNTERFEIT):
        return None
    return Multiplier(
        before=max(1, int(spec.multiplier * MULTIPLIER_ONE)),
        after=max(1, int((spec.new_multiplier or spec.multiplier) * MULTIPLIER_ONE)),
        effective_at_s=int(spec.effective_at.timestamp()) if spec.effective_at else 0,
    )


def _feed(key: str, spec: TokenSpec, time_s: int) -> Feed | None:
    if spec.kind is not TokenKind.STOCK or not spec.has_feed:
        return None
    price = spec.price if spec.feed.price is None else spec.feed.price
    return Feed(
        address=spec.feed.address or addresses.derived(f"feed:{key}"),
        answer=int((price or 0) * 10**_FEED_DECIMALS),
        updated_at_s=time_s - spec.feed.age_seconds,
        decimals=_FEED_DECIMALS,
    )


def _token(key: str, scenario: Scenario) -> Token:
    spec = scenario.tokens[key]
    symbol = spec.imitates or key
    assert spec.address, "the seed gives every token an address"
    return Token(
        address=spec.address,
        symbol=symbol,
        name=spec.name or scenario.tokens[symbol].name or symbol,
        decimals=spec.decimals,
        kind=spec.kind,
        imitates=scenario.tokens[symbol].address if spec.imitates else None,
        feed=_feed(key, spec, int(scenario.time.timestamp())),
        multiplier=_multiplier(spec),
        paused=spec.paused,
        oracle_paused=spec.oracle_paused,
        tax_bps=spec.tax_bps,
    )


def tokens_of(scenario: Scenario) -> dict[str, Token]:
    """The tokens by their keys in the file."""
    tokens = {key: _token(key, scenario) for key in scenario.tokens}
    taken = set(_TAKEN)
    for key, token in tokens.items():
        for address in (token.address, *([token.feed.address] if token.feed else [])):
            if address in taken or int(address, 16) < _FIRST_FREE_ADDRESS:
                raise ScenarioError(f"tokens.{key}: {address} is taken. Leave the address out.")
            taken.add(address)
    dollar = tokens.get("USDG")
    if dollar is None or (dollar.address, dollar.decimals) != (addresses.USDG, 6):
        raise ScenarioError(
            'tokens.USDG: spending is counted in the real USDG. Use extends = "usdg", '
            "and leave its address and decimals as they are."
        )
    return tokens
