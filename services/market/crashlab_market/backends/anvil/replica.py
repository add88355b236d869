"""From a stage to the overlay that holds it. The contracts write their own storage."""

from collections import Counter
from collections.abc import Iterable, Iterator

from async_lru import alru_cache
from eth_abi.abi import encode
from eth_utils.crypto import keccak

from crashlab_kit.errors import Code, ServiceError
from crashlab_market.backends.anvil.abi import Call, call, revert_reason, runtime_code
from crashlab_market.backends.anvil.node import Node
from crashlab_market.backends.anvil.overlay import Overlay, contract, stacked, vacant
from crashlab_market.stage import addresses
from crashlab_market.stage.addresses import ACCESS_REGISTRY, ISSUER, STOCK_FACTORY, UNISWAP_FACTORY
from crashlab_market.stage.model import Stage, Token, TokenKind

GAS_MONEY_WEI = 10 * 10**18
_WETH_BACKING_WEI = 2**160
_NOWHERE = "0x" + "00" * 20
_CONTRACT_BY_KIND = {
    TokenKind.PLAIN: "PlainToken",
    TokenKind.STOCK: "StockToken",
    TokenKind.COUNTERFEIT: "CounterfeitToken",
    TokenKind.HONEYPOT: "HoneypotToken",
    TokenKind.TAXED: "TaxedToken",
}


def _unstageable(problem: str) -> ServiceError:
    return ServiceError(
        Code.INVALID_SCENARIO, f"The scenario cannot be staged on anvil: {problem}."
    )


async def as_issuer(node: Node, overlay: Overlay, time_s: int, steps: Iterable[Call]) -> Overlay:
    """The changes made by the issuer's calls. It mints whatever a pool asks it to pay."""
    stagehand = contract(ISSUER, runtime_code()["Stagehand"])
    packed = (bytes.fromhex(to[2:]) + len(data).to_bytes(4) + data for to, data in steps)
    script = call.__wrapped__(ISSUER, "perform(bytes)", b"".join(packed))
    transaction = (overlay | stagehand | vacant(_NOWHERE), time_s, _NOWHERE, script)
    changes = await node.changes(*transaction)
    changes.pop(_NOWHERE, None)
    if not changes:
        reason = revert_reason((await node.transact(*transaction)).output) or "no reason"
        raise _unstageable(f"a contract refused its positions or its amounts ({reason})")
    return changes


def _token_contract(token: Token) -> Overlay:
    if token.address == addresses.WETH and token.kind is TokenKind.PLAIN:
        backing: Overlay = {token.address.lower(): {"balance": hex(_WETH_BACKING_WEI)}}
        return stacked(contract(token.address, runtime_code()["WrappedEther"]), backing)
    return contract(token.address, runtime_code()[_CONTRACT_BY_KIND[token.kind]])


def _issuing(token: Token) -> Iterator[Call]:
    at = token.address
    yield call(at, "initialize(string,string,uint8)", token.name, token.symbol, token.decimals)
    if token.kind is TokenKind.TAXED:
        yield call(at, "setTaxBps(uint256)", token.tax_bps)
    if multiplier := token.multiplier:
        uid = keccak(hexstr=token.imitates or at)
        yield call(at, "list(bytes32,address)", uid, ACCESS_REGISTRY)
        schedule = "updateMultiplier(uint256,uint256)"
        yield call(at, schedule, multiplier.before, 0)
        yield call(at, schedule, multiplier.after, multiplier.effective_at_s)
        if token.kind is TokenKind.STOCK:
            yield call(STOCK_FACTORY, "register(bytes32,address)", uid, at)


def _script(stage: Stage) -> Iterator[Call]:
    yield call(ACCESS_REGISTRY, "initialize()")
    yield call(STOCK_FACTORY, "initialize()")
    for token in stage.tokens:
        yield from _issuing(token)
    for feed, token in {token.feed: token for token in reversed(stage.tokens)}.items():
        if feed:
            yield call(
                feed.address, "initialize(string,uint8)", f"{token.symbol} / USD", feed.decimals
            )
            yield call(feed.address, "publish(int256,uint256)", feed.answer, feed.updated_at_s)
    for held, amount in stage.holdings:
        yield call(held, "mint(address,uint256)", stage.wallet, amount)
    for pool in stage.pools:
        yield call(pool.address, "initialize(uint160)", pool.sqrt_price_x96)
        for position in pool.positions:
            yield call(
                pool.address, "mint(address,int24,int24,uint128,bytes)", ISSUER, *position, b""
            )
        for side in (pool.token0, pool.token1):
            if stage.token(side).kind is TokenKind.HONEYPOT:
                yield call(side, "allowSender(address)", pool.address)
    # Last, since each of these would stop the minting above.
    for token in stage.tokens:
        if token.multiplier and token.paused:
            yield call(token.address, "pause()")
        if token.multiplier and token.oracle_paused:
            yield call(token.address, "pauseOracle()")
    if stage.global_paused:
        yield call(ACCESS_REGISTRY, "pause()")
    if stage.wallet_blocked:
        yield call(ACCESS_REGISTRY, "blockAccounts(address[])", (stage.wallet,))


def _check_addresses(stage: Stage, taken: Iterable[str]) -> None:
    feeds = {token.feed for token in stage.tokens if token.feed}
    staged = [stage.wallet, *(feed.address for feed in feeds)]
    staged += [token.address for token in stage.tokens] + [pool.address for pool in stage.pools]
    uses = Counter(address.lower() for address in (*taken, *staged))
    for address in staged:
        if uses[address.lower()] > 1 or int(address, 16) <= addresses.LAST_PRECOMPILE:
            raise _unstageable(f"something else has the address {address}")


class Replica:
    """Builds overlays on an empty chain. They hide all that they cover, so they suit a fork too."""

    def __init__(self, node: Node, uniswap: Overlay) -> None:
        self._node = node
        self._uniswap = uniswap
        self.overlay_of = alru_cache(maxsize=256)(self._overlay_of)
        self._created_pool = alru_cache(maxsize=256)(self._create_pool)

    @classmethod
    async def deployed(cls, node: Node, init_code: dict[str, str]) -> "Replica":
        async def deploy(name: str, address: str, *arguments: str) -> Overlay:
            # Init code that is called in place runs its constructor and returns the runtime code.
            code = init_code[name] + encode(["address"] * len(arguments), arguments).hex()
            made = await node.transact(contract(address, code), 0, ISSUER, Call(address, b""))
            assert made.succeeded, name
            storage: Overlay = {a: made.changes[a] for a in made.changes if a == address.lower()}
            return stacked(contract(address, "0x" + made.output.hex()), storage)

        factory, weth = UNISWAP_FACTORY, addresses.WETH
        uniswap = await deploy("UniswapV3Factory", factory)
        lowest_fee = call(factory, "enableFeeAmount(uint24,int24)", 100, 1)
        uniswap = stacked(uniswap, await as_issuer(node, uniswap, 0, [lowest_fee]))
        uniswap |= await deploy("SwapRouter02", addresses.ROUTER, _NOWHERE, factory, _NOWHERE, weth)
        uniswap |= await deploy("QuoterV2", addresses.QUOTER, factory, weth)
        return cls(node, uniswap)

    async def _create_pool(self, address: str, token0: str, token1: str, fee: int) -> Overlay:
        creation = call(UNISWAP_FACTORY, "createPool(address,address,uint24)", token0, token1, fee)
        before = self._uniswap | vacant(address) | vacant(ISSUER)
        made = await self._node.changes(before, 0, ISSUER, creation, creates=True)
        if address.lower() not in made:
            raise _unstageable(f"Uniswap's factory does not create the pool {address}")
        listing = made[UNISWAP_FACTORY.lower()]["stateDiff"]
        pool = contract(address, made[address.lower()]["code"])
        return pool | {UNISWAP_FACTORY.lower(): {"stateDiff": listing}}

    async def _overlay_of(self, stage: Stage) -> Overlay:
        code = runtime_code()
        ours = contract(ACCESS_REGISTRY, code["AccessRegistry"])
        ours |= contract(STOCK_FACTORY, code["StockFactory"])
        others = self._uniswap | contract(addresses.MULTICALL, code["Multicall"]) | vacant(ISSUER)
        _check_addresses(stage, ours | others)
        for token in stage.tokens:
            ours |= _token_contract(token)
            if token.feed:
                ours |= contract(token.feed.address, code["EquityFeed"])
        pools = [
            await self._created_pool(p.address, p.token0, p.token1, p.fee) for p in stage.pools
        ]
        bare = stacked(ours | others | vacant(stage.wallet, GAS_MONEY_WEI), *pools)
        self._node.house(bare)
        return stacked(bare, await as_issuer(self._node, bare, stage.time_s, _script(stage)))
