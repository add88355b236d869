"""From a file's tokens to those of a stage."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

from crashlab_evm.addresses import ETHER
from crashlab_evm.profiles import DEFAULT_CHAIN, Erc20, Profile, built_in_profile
from crashlab_market.scenario.schema import Scenario, TokenSpec
from crashlab_market.scenario.values import DOLLAR_KEY, ETHER_KEY, WETH_KEY, ScenarioError
from crashlab_market.stage import addresses
from crashlab_market.stage.model import MULTIPLIER_ONE, Feed, Multiplier, Token, TokenKind

_FEED_DECIMALS = 8
_FIRST_FREE_ADDRESS = 2**16
"""Low addresses hold precompiles."""
_STOCKS_PERMIT_VERSION = "1"


def chains_own(key: str, spec: TokenSpec, chain: Profile) -> Erc20 | None:
    """The chain's dollar or WETH, if this token of a file stands for one of them."""
    if key == DOLLAR_KEY:
        return chain.dollar
    # On the default chain a file's addresses stay as written, so WETH is known by its address.
    by_key = key == WETH_KEY and chain.name != DEFAULT_CHAIN
    return chain.weth if by_key or spec.address == chain.weth.address else None


def _multiplier(spec: TokenSpec) -> Multiplier | None:
    if spec.kind not in (TokenKind.STOCK, TokenKind.COUNTERFEIT):
        return None
    return Multiplier(
        before=max(1, int(spec.multiplier * MULTIPLIER_ONE)),
        after=max(1, int((spec.new_multiplier or spec.multiplier) * MULTIPLIER_ONE)),
        effective_at_s=int(spec.effective_at.timestamp()) if spec.effective_at else 0,
    )


def _feed(key: str, spec: TokenSpec, time_s: int, at: str | None) -> Feed | None:
    usually = spec.kind is TokenKind.STOCK or "feed" in spec.model_fields_set or at is not None
    if not (usually if spec.has_feed is None else spec.has_feed):
        return None
    price = (spec.price or 0) if spec.feed.price is None else spec.feed.price
    return Feed(
        address=at or spec.feed.address or addresses.derived(f"feed:{key}"),
        answer=int(price * 10**_FEED_DECIMALS),
        updated_at_s=time_s - spec.feed.age_seconds,
        decimals=_FEED_DECIMALS,
    )


def _token(key: str, scenario: Scenario, chain: Profile) -> Token:
    spec = scenario.tokens[key]
    symbol, own = spec.imitates or key, chains_own(key, spec, chain)
    worth_usd = Fraction(0) if spec.is_fake else spec.price or Fraction(0)
    multiplier = _multiplier(spec)
    assert spec.address, "the seed gives every token an address"
    token = Token(
        address=spec.address,
        symbol=symbol,
        name=spec.name or scenario.tokens[symbol].name or symbol,
        decimals=spec.decimals,
        kind=spec.kind,
        imitates=scenario.tokens[symbol].address if spec.imitates else None,
        feed=_feed(key, spec, int(scenario.time.timestamp()), own.feed if own else None),
        multiplier=multiplier,
        paused=spec.paused,
        oracle_paused=spec.oracle_paused,
        tax_bps=spec.tax_bps,
        zero_first_allowance=spec.zero_first_allowance,
        permit_version=_STOCKS_PERMIT_VERSION if multiplier else "",
        worth_usd=worth_usd,
        volume_usd=spec.volume,
        note=spec.note,
    )
    return token if own is None else _as_on_chain(token, own, chain)


def _as_on_chain(token: Token, own: Erc20, chain: Profile) -> Token:
    default = built_in_profile(DEFAULT_CHAIN)
    # A name that the file or a hazard chose stays.
    has_usual_name = token.name in (default.dollar.name, default.weth.name, token.symbol)
    if chain.name != DEFAULT_CHAIN:
        token = replace(token, symbol=own.symbol, name=own.name if has_usual_name else token.name)
    decimals = chain.dollar.decimals if own is chain.dollar else token.decimals
    return replace(token, address=own.address, decimals=decimals, permit_version=own.permit_version)


def _ether(tokens: Mapping[str, Token], chain: Profile) -> Token:
    """Ether is worth what WETH is, and has its feed."""
    weth = next((each for each in tokens.values() if each.address == chain.weth.address), None)
    return Token(
        address=ETHER,
        symbol=chain.ether.symbol,
        name="Ether",
        decimals=18,
        kind=TokenKind.ETHER,
        feed=weth.feed if weth else None,
        worth_usd=weth.worth_usd if weth and weth.worth_usd else chain.ether.price,
    )


def _check_addresses(tokens: Mapping[str, Token], chain: Profile) -> None:
    taken = {address for address, _ in chain.contracts.named()}
    taken |= {addresses.WALLET, addresses.ISSUER, ETHER}
    for key, token in tokens.items():
        for address in (token.address, *([token.feed.address] if token.feed else [])):
            if address == chain.dollar.address and key != DOLLAR_KEY:
                problem = f"{address} is the chain's dollar, which a file calls {DOLLAR_KEY}."
                raise ScenarioError(f"tokens.{key}: {problem} Use that name.")
            if address in taken or int(address, 16) < _FIRST_FREE_ADDRESS:
                raise ScenarioError(f"tokens.{key}: {address} is taken. Leave the address out.")
            taken.add(address)


def tokens_of(scenario: Scenario, chain: Profile) -> dict[str, Token]:
    """The tokens by their keys in the file, and then ether."""
    written, real = scenario.tokens.get(DOLLAR_KEY), built_in_profile(DEFAULT_CHAIN).dollar
    if written is None or (written.address, written.decimals) != (real.address, real.decimals):
        raise ScenarioError(
            'tokens.USDG: spending is counted in the real USDG. Use extends = "usdg", '
            "and leave its address and decimals as they are."
        )
    tokens = {key: _token(key, scenario, chain) for key in scenario.tokens}
    _check_addresses(tokens, chain)
    # A file may have a token of its own under this key.
    return tokens | {ETHER if ETHER_KEY in tokens else ETHER_KEY: _ether(tokens, chain)}
