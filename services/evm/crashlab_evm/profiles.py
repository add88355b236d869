"""Chain profiles: what a bot has written in about its chain. Each is one file in `chains/`."""

from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from crashlab_evm.addresses import (
    ETHER,
    LAST_PRECOMPILE,
    TICK_SPACING_BY_FEE,
    Address,
    in_pool_order,
    v2_pair_address,
    v3_pool_address,
)
from crashlab_kit.documents import (
    Document,
    DocumentError,
    Positive,
    Table,
    Whole,
    merged,
    not_among,
    parse_toml,
    read_text,
    validated,
)

DEFAULT_CHAIN = "lab"
TEST_CHAIN_ID = 31337
"""No real network has this id, so nothing that is signed for it is valid elsewhere."""
MAX_BYTES = 16 * 1024

_BUILT_IN = Path(__file__).with_name("chains")

_Label = Annotated[str, Field(min_length=1, max_length=100)]
_Symbol = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,31}$")]
_ChainId = Annotated[Whole, Field(ge=1, lt=2**53)]
_Wei = Annotated[Whole, Field(ge=0, le=10**13)]
_Places = Annotated[
    tuple[Address, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(max_length=4),
]
_Fees = Annotated[tuple[Literal[100, 500, 3_000, 10_000], ...], Field(max_length=4)]


class _Frozen(Table):
    model_config = ConfigDict(frozen=True)


class Erc20(_Frozen):
    symbol: _Symbol
    name: _Label
    address: Address
    feed: Address | None = None
    permit_version: Annotated[str, Field(max_length=16)] = ""
    """The version in its ERC-2612 domain. Empty for a token without `permit`."""


class Dollar(Erc20):
    decimals: Annotated[Whole, Field(ge=2, le=18)] = 6


class Ether(_Frozen):
    symbol: _Symbol = "ETH"
    price: Positive
    """In dollars, for a scenario that does not price WETH."""


class Contracts(_Frozen):
    """Where each contract is. A field's title is the contract's name, and names its bytecode."""

    v3_factory: _Places = Field(title="UniswapV3Factory", min_length=1)
    swap_router: _Places = Field((), title="SwapRouter")
    swap_router02: _Places = Field(title="SwapRouter02", min_length=1)
    quoter: _Places = Field((), title="Quoter")
    quoter_v2: _Places = Field(title="QuoterV2", min_length=1)
    tick_lens: _Places = Field((), title="TickLens")
    v2_factory: _Places = Field((), title="UniswapV2Factory")
    v2_router: _Places = Field((), title="UniswapV2Router02")
    pool_manager: _Places = Field((), title="PoolManager")
    v4_quoter: _Places = Field((), title="V4Quoter")
    state_view: _Places = Field((), title="StateView")
    universal_router1: _Places = Field((), title="UniversalRouter1")
    universal_router: _Places = Field((), title="UniversalRouter")
    permit2: _Places = Field(("0x000000000022D473030F116dDEE9F6B43aC78BA3",), title="Permit2")
    multicall3: _Places = Field(
        ("0xcA11bde05977b3631167028862bE2a173976CA11",), title="Multicall3", min_length=1
    )
    interface_multicall: _Places = Field((), title="UniswapInterfaceMulticall")
    allowance_holder: _Places = Field(
        ("0x0000000000001fF3684f28c67538d4D072C22734",), title="AllowanceHolder"
    )
    settler: _Places = Field(("0xE07545Bbf96Ec080909d75a7FCeC486dA21f1bd5",), title="Settler")
    """The real one moves with each release of 0x's, so a bot takes its address from the quote."""
    lifi_diamond: _Places = Field(
        ("0x1231DEB6f5749EF6cE6943a275A1D3E7486F4EaE",), title="LiFiDiamond"
    )
    stock_factory: _Places = Field((), title="StockFactory")
    access_registry: _Places = Field((), title="AccessRegistry")
    sequencer_feed: _Places = Field((), title="SequencerFeed")

    def named(self) -> list[tuple[str, str]]:
        """Each address with the name of the contract there."""
        fields = type(self).model_fields.items()
        return [(at, str(field.title)) for key, field in fields for at in getattr(self, key)]

    @property
    def routers(self) -> tuple[str, ...]:
        """The contracts that take orders to swap."""
        universal = self.universal_router + self.universal_router1
        return self.swap_router02 + self.swap_router + self.v2_router + universal

    @property
    def aggregators(self) -> tuple[str, ...]:
        """The contracts that quote APIs write orders for. Each passes them on to a router."""
        return self.allowance_holder + self.settler + self.lifi_diamond

    @property
    def venues(self) -> tuple[str, ...]:
        """All that a wallet may call or approve in order to swap."""
        return self.routers + self.aggregators + self.permit2

    @model_validator(mode="after")
    def _have_what_they_use(self) -> Self:
        needs = {
            "v2Router needs v2Factory": (self.v2_router, self.v2_factory),
            "v4Quoter needs poolManager": (self.v4_quoter, self.pool_manager),
            "stateView needs poolManager": (self.state_view, self.pool_manager),
            "stockFactory needs accessRegistry": (self.stock_factory, self.access_registry),
        }
        for problem, (user, used) in needs.items():
            if user and not used:
                raise ValueError(f"{problem}. Add its address.")
        return self


class UsualPools(_Frozen):
    """The fees, in millionths, at which a bot expects any pair to have a pool on each exchange."""

    v2: Annotated[tuple[Literal[3_000], ...], Field(max_length=1)] = ()
    v3: _Fees = ()
    v4: _Fees = ()


class Profile(_Frozen):
    name: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,63}$")]
    id: _ChainId
    mirrors: _ChainId | None = None
    """The id of the real chain, where the profile does not use it."""
    block_seconds: Annotated[Whole, Field(ge=1, le=60)] = 1
    base_fee_wei: _Wei
    tip_wei: _Wei = 0
    ether: Ether
    dollar: Dollar
    weth: Erc20
    contracts: Contracts
    pools: UsualPools = UsualPools()
    absent: dict[Address, _Label] = Field({}, max_length=64)
    """Contracts of the real chain that the lab lacks, so that it can name one that a bot calls."""

    def __hash__(self) -> int:
        return hash((self.name, self.id))

    @property
    def real_id(self) -> int:
        return self.mirrors or self.id

    @property
    def is_real(self) -> bool:
        """Whether a transaction that is signed for this chain may be valid on a real one."""
        return self.id != TEST_CHAIN_ID

    @property
    def has_stocks(self) -> bool:
        return bool(self.contracts.stock_factory)

    @cached_property
    def names(self) -> dict[str, str]:
        """The contract at each of its addresses, which are in lower case here."""
        named = [*self.contracts.named(), *self._tokens_and_feeds()]
        return {address.lower(): name for address, name in named}

    def wrapped(self, asset: str) -> str:
        """Pools trade WETH where a wallet pays or takes ether. The result is in lower case."""
        return (self.weth.address if asset.lower() == ETHER.lower() else asset).lower()

    def pool_addresses(self, token_a: str, token_b: str) -> set[str]:
        """Where the v2 and v3 pools of a pair would be, in lower case."""
        pair, at = in_pool_order(token_a.lower(), token_b.lower()), self.contracts
        v3 = (v3_pool_address(at.v3_factory[0], *pair, fee) for fee in TICK_SPACING_BY_FEE)
        v2 = (v2_pair_address(factory, *pair) for factory in at.v2_factory[:1])
        return {address.lower() for address in (*v3, *v2)}

    def _tokens_and_feeds(self) -> list[tuple[str, str]]:
        tokens = (self.dollar, self.weth)
        feeds = [(token.feed, f"{token.symbol} feed") for token in tokens if token.feed]
        return [(token.address, token.symbol) for token in tokens] + feeds

    @model_validator(mode="after")
    def _is_one_chain(self) -> Self:
        taken: dict[str, str] = {}
        for address, name in (*self.contracts.named(), *self._tokens_and_feeds()):
            if address in taken:
                raise ValueError(f"{taken[address]} and {name} are both at {address}.")
            if int(address, 16) <= LAST_PRECOMPILE or address == ETHER:
                raise ValueError(f"{name} cannot be at {address}, which is reserved.")
            taken[address] = name
        if len({self.ether.symbol, self.dollar.symbol, self.weth.symbol}) < 3:
            raise ValueError("ether, dollar and weth need three different symbols.")
        if self.pools.v2 and not self.contracts.v2_factory:
            raise ValueError("pools.v2 needs contracts.v2Factory. Add its address.")
        if self.pools.v4 and not self.contracts.pool_manager:
            raise ValueError("pools.v4 needs contracts.poolManager. Add its address.")
        return self


@cache
def built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def _built_in_text(name: object) -> str:
    if name not in built_in_names():
        raise DocumentError(not_among(name, "a chain", built_in_names()))
    return (_BUILT_IN / f"{name}.toml").read_text("utf-8")


def _document(text: str) -> Document:
    own = parse_toml(text, MAX_BYTES)
    if "extends" not in own:
        return own
    try:
        base = _document(_built_in_text(own.pop("extends")))
    except DocumentError as error:
        raise DocumentError(f"extends: {error}") from error
    del base["name"]
    if "id" in own:  # Under an id of its own, it is a chain of its own.
        base.pop("mirrors", None)
    return merged(base, own)


@lru_cache(maxsize=64)
def parse_profile(text: str) -> Profile:
    return validated(Profile, _document(text))


@cache
def built_in_profile(name: str) -> Profile:
    return parse_profile(_built_in_text(name))


def profile_with_id(chain_id: int) -> Profile | None:
    """The built-in one whose node gives this id."""
    profiles = map(built_in_profile, built_in_names())
    return next((each for each in profiles if each.id == chain_id), None)


def chosen_profile(name_or_file: str) -> tuple[Profile, str | None]:
    """The profile that an option names and, if it is a user's file, that file's text."""
    if set(name_or_file).isdisjoint("./\\"):
        return built_in_profile(name_or_file.strip().lower()), None
    try:
        text = read_text(Path(name_or_file).expanduser(), MAX_BYTES)
        return parse_profile(text), text
    except DocumentError as error:
        lines = (f"{name_or_file}: {line}" for line in str(error).splitlines())
        raise DocumentError("\n".join(lines)) from error
