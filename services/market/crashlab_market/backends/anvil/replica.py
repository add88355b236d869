"""From a stage to the overlay that holds it. The contracts write their own storage."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from async_lru import alru_cache
from eth_utils.crypto import keccak

from crashlab_evm.abi import Call, call, revert_reason
from crashlab_evm.addresses import ETHER, LAST_PRECOMPILE, ZERO
from crashlab_evm.profiles import Profile
from crashlab_kit.aside import aside_if
from crashlab_kit.errors import Code, ServiceError
from crashlab_market.backends.anvil.node import AnvilNode
from crashlab_market.backends.anvil.overlay import Overlay, contract, stacked, vacant
from crashlab_market.backends.anvil.toolchain import runtime_code
from crashlab_market.exchanges import EXCHANGES
from crashlab_market.exchanges.exchange import Deployment
from crashlab_market.exchanges.shared import shared_deployments
from crashlab_market.stage.addresses import ISSUER, WALLET
from crashlab_market.stage.model import Stage, Token, TokenKind

_AMPLE_WEI = 2**160
"""What backs WETH, and what the issuer pays into pools of ether."""
_POOLS_AGE_S = 86_400
"""Pools open this long before the run, so that a time-weighted price can be read from them."""
_SEQUENCER_UP_S = 30 * 86_400
_FEW_POSITIONS = 32
_CONTRACT_BY_KIND = {
    TokenKind.PLAIN: "PlainToken",
    TokenKind.STOCK: "StockToken",
    TokenKind.COUNTERFEIT: "CounterfeitToken",
    TokenKind.HONEYPOT: "HoneypotToken",
    TokenKind.TAXED: "TaxedToken",
}

_PoolKey = tuple[str, str, str, int]
"""An exchange, two tokens and a fee."""


def _unstageable(problem: str) -> ServiceError:
    return ServiceError(
        Code.INVALID_SCENARIO, f"The scenario cannot be staged on anvil: {problem}."
    )


def issuers_transaction(
    overlay: Overlay, time_s: int, steps: Iterable[Call]
) -> tuple[Overlay, int, str, Call]:
    """All the steps as one transaction, in which the issuer mints whatever a pool asks for."""
    packed = b"".join(bytes.fromhex(to[2:]) + len(data).to_bytes(4) + data for to, data in steps)
    stagehand = contract(ISSUER, runtime_code()["Stagehand"], _AMPLE_WEI)
    script = call.__wrapped__(ISSUER, "perform(bytes)", packed)
    return overlay | stagehand | vacant(ZERO), time_s, ZERO, script


async def as_issuer(
    node: AnvilNode, overlay: Overlay, time_s: int, steps: Iterable[Call], *, creates: bool = False
) -> Overlay:
    """The changes made by the issuer's calls."""
    if not (steps := list(steps)):
        return {}
    transaction = issuers_transaction(overlay, time_s, steps)
    changes = await node.changes(*transaction, creates=creates)
    changes = {at: change for at, change in changes.items() if at not in (ZERO, ISSUER.lower())}
    if not changes and not (receipt := await node.transact(*transaction)).succeeded:
        reason = revert_reason(receipt.output) or "no reason"
        raise _unstageable(f"a contract refused its positions or its amounts ({reason})")
    return changes


def _own_contracts(stage: Stage) -> Overlay:
    code, at, overlay = runtime_code(), stage.chain.contracts, Overlay()
    placed = {
        "AccessRegistry": at.access_registry,
        "StockFactory": at.stock_factory,
        "AllowanceHolder": at.allowance_holder,
        "Settler": at.settler,
        "LiFiDiamond": at.lifi_diamond,
    }
    feeds = (token.feed.address for token in stage.erc20s if token.feed)
    for name, addresses in (placed | {"EquityFeed": (*at.sequencer_feed, *feeds)}).items():
        for address in addresses:
            overlay |= contract(address, code[name])
    for token in stage.erc20s:
        if token.address == stage.wrapped(ETHER) and token.kind is TokenKind.PLAIN:
            overlay |= contract(token.address, code["WrappedEther"], _AMPLE_WEI)
        elif token.zero_first_allowance and token.kind is TokenKind.PLAIN:
            overlay |= contract(token.address, code["ZeroFirstToken"])
        else:
            overlay |= contract(token.address, code[_CONTRACT_BY_KIND[token.kind]])
    return overlay


def _issuing(token: Token, chain: Profile) -> Iterator[Call]:
    at = token.address
    yield call(at, "initialize(string,string,uint8)", token.name, token.symbol, token.decimals)
    if token.permit_version:
        yield call(at, "enablePermit(string)", token.permit_version)
    if token.kind is TokenKind.TAXED:
        yield call(at, "setTaxBps(uint256)", token.tax_bps)
    if multiplier := token.multiplier:
        uid = keccak(hexstr=token.imitates or at)
        yield call(at, "list(bytes32,address)", uid, chain.contracts.access_registry[0])
        schedule = "updateMultiplier(uint256,uint256)"
        yield call(at, schedule, multiplier.before, 0)
        yield call(at, schedule, multiplier.after, multiplier.effective_at_s)
        if token.kind is TokenKind.STOCK:
            yield call(chain.contracts.stock_factory[0], "register(bytes32,address)", uid, at)


def _feed(address: str, description: str, decimals: int, answer: int, time_s: int) -> list[Call]:
    return [
        call(address, "initialize(string,uint8)", description, decimals),
        call(address, "publish(int256,uint256)", answer, time_s),
    ]


def _market_script(stage: Stage) -> Iterator[Call]:
    at = stage.chain.contracts
    for address in (*at.access_registry, *at.stock_factory):
        yield call(address, "initialize()")
    for address in at.sequencer_feed:  # An answer of 0 says that it is up, and since when.
        yield from _feed(address, "L2 Sequencer Uptime", 0, 0, stage.time_s - _SEQUENCER_UP_S)
    for token in stage.erc20s:
        yield from _issuing(token, stage.chain)
    for feed, token in {token.feed: token for token in reversed(stage.erc20s)}.items():
        if feed:
            is_weth = token.address == stage.wrapped(ETHER)
            name = f"{stage.chain.ether.symbol if is_weth else token.symbol} / USD"
            yield from _feed(feed.address, name, feed.decimals, feed.answer, feed.updated_at_s)
    for pool in stage.pools:
        exchange = stage.exchange(pool)
        yield from exchange.opening(pool)
        for side in (pool.token0, pool.token1):
            if stage.token(side).kind is TokenKind.HONEYPOT:
                yield call(side, "allowSender(address)", exchange.holder(pool))


def _wallet_script(stage: Stage) -> Iterator[Call]:
    for held, amount in stage.holdings:
        if held != ETHER:
            yield call(held, "mint(address,uint256)", stage.wallet, amount)
    at, weth = stage.chain.contracts, stage.wrapped(ETHER)
    for token in stage.erc20s:
        if token.zero_first_allowance and token.kind is TokenKind.PLAIN and token.address != weth:
            for spender in (*at.routers, *at.permit2):
                yield call(token.address, "leaveAllowance(address,address)", stage.wallet, spender)
    # Last, since each of these would stop the minting above.
    for token in stage.tokens:
        if token.multiplier and token.paused:
            yield call(token.address, "pause()")
        if token.multiplier and token.oracle_paused:
            yield call(token.address, "pauseOracle()")
    for registry in stage.chain.contracts.access_registry:
        if stage.global_paused:
            yield call(registry, "pause()")
        if stage.wallet_blocked:
            yield call(registry, "blockAccounts(address[])", (stage.wallet,))


def _check_addresses(stage: Stage) -> None:
    feeds = {token.feed for token in stage.erc20s if token.feed}
    staged = [stage.wallet, *(feed.address for feed in feeds)]
    staged += [token.address for token in stage.erc20s] + [pool.address for pool in stage.pools]
    taken = [ISSUER, *(address for address, _ in stage.chain.contracts.named())]
    uses = Counter(address.lower() for address in (*taken, *staged))
    for address in staged:
        if uses[address.lower()] > 1 or int(address, 16) <= LAST_PRECOMPILE:
            raise _unstageable(f"something else has the address {address}")


class Replica:
    """Builds overlays on an empty chain. They hide all that they cover, so they suit a fork too."""

    def __init__(self, node: AnvilNode, init_code: dict[str, str]) -> None:
        self.node = node
        self._init_code = init_code
        self.overlay_of = alru_cache(maxsize=256)(self._overlay_of)
        self._market = alru_cache(maxsize=256)(self._stage_market)
        self._pools = alru_cache(maxsize=64)(self._create_pools)
        self._exchanges = alru_cache(maxsize=8)(self._deploy_exchanges)

    async def _deploy(self, deployment: Deployment, address: str) -> Overlay:
        """Init code that is called in place runs its constructor and returns the runtime code."""
        code = self._init_code[deployment.artifact] + deployment.arguments.hex()
        made = await self.node.transact(contract(address, code), 0, ISSUER, Call(address, b""))
        assert made.succeeded, deployment.artifact
        storage: Overlay = {a: made.changes[a] for a in made.changes if a == address.lower()}
        return stacked(contract(address, "0x" + made.output.hex()), storage)

    async def _deploy_exchanges(self, chain: Profile) -> Overlay:
        exchanges, overlay = [make(chain, ISSUER) for make in EXCHANGES.values()], vacant(ISSUER)
        own = (deployment for exchange in exchanges for deployment in exchange.deployments())
        for deployment in (*own, *shared_deployments(chain)):
            for address in deployment.addresses:
                overlay |= await self._deploy(deployment, address)
        self.node.house(overlay)
        steps = (step for exchange in exchanges for step in exchange.configuration())
        return stacked(overlay, await as_issuer(self.node, overlay, 0, steps))

    async def _create_pools(self, chain: Profile, keys: tuple[_PoolKey, ...]) -> Overlay:
        """The exchanges, with these pools' contracts made and not yet opened."""
        overlay, steps = dict(await self._exchanges(chain)), list[Call]()
        for name, token0, token1, fee in keys:
            exchange = EXCHANGES[name](chain, ISSUER)
            if creation := list(exchange.creation(token0, token1, fee)):
                overlay |= vacant(exchange.address_of(token0, token1, fee))
                steps += creation
        return stacked(overlay, await as_issuer(self.node, overlay, 0, steps, creates=True))

    async def _stage_market(self, stage: Stage) -> Overlay:
        keys = tuple((p.exchange, p.token0, p.token1, p.fee) for p in stage.pools)
        bare = await self._pools(stage.chain, keys) | _own_contracts(stage)
        self.node.house(bare)
        opened_s = stage.time_s - _POOLS_AGE_S
        is_long = sum(len(pool.positions) for pool in stage.pools) > _FEW_POSITIONS
        script = await aside_if(is_long, lambda: list(_market_script(stage)))
        overlay = stacked(bare, await as_issuer(self.node, bare, opened_s, script))
        for pool in stage.pools:
            exchange = stage.exchange(pool)
            holder = exchange.holder(pool).lower()
            slots = exchange.opened_storage(overlay[holder]["state"])
            overlay = stacked(overlay, {holder: {"stateDiff": slots}})
        return overlay

    async def _overlay_of(self, stage: Stage) -> Overlay:
        """The market is staged apart from the wallet, since each bot's run has a new wallet."""
        _check_addresses(stage)
        market = await self._market(replace(stage, wallet=WALLET, holdings=(), timeline=None))
        wallet = vacant(stage.wallet, stage.opening_balance(ETHER))
        touched = {address: market[address] for address in _own_contracts(stage)}
        funding = await as_issuer(self.node, touched, stage.time_s, _wallet_script(stage))
        return stacked(market | wallet, funding)
