"""The operator's node. Its URL may hold a key, so errors quote neither client nor node."""

import asyncio
import json
from typing import Any, NamedTuple

import aiohttp

from crashlab_evm.abi import as_bytes, selector, word
from crashlab_evm.addresses import ETHER
from crashlab_evm.doubts import doubt_about
from crashlab_evm.execution import Execution
from crashlab_evm.frames import Frame
from crashlab_evm.profiles import Profile
from crashlab_kit.amounts import AMOUNT_LIMIT
from crashlab_kit.clock import Clock
from crashlab_kit.errors import Code, ServiceError
from crashlab_kit.telemetry.dependencies import calling
from crashlab_policy.authorize.subjects import Transaction, Unjudgeable
from crashlab_policy.model import Feed
from crashlab_policy.wire import MAX_DECIMALS
from crashlab_protos.v1.policy_pb2 import Conditions, Effects

_PATIENCE = aiohttp.ClientTimeout(total=10)
_MAX_REPLY_BYTES = 4 * 2**20
_NO_SUCH_METHOD = -32601
_TRACER = {"tracer": "callTracer", "tracerConfig": {"withLog": True}}
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RecursionError)
_ROUND_BYTES = 5 * 32


class NodeFailure(ServiceError):
    def __init__(self, chain: Profile, what: str) -> None:
        super().__init__(Code.UNAVAILABLE, f"The node of {chain.name} {what}.")


class Block(NamedTuple):
    number: int
    time_s: int


class ChainNode:
    def __init__(
        self, chain: Profile, url: str, http: aiohttp.ClientSession, clock: Clock, max_lag_s: int
    ) -> None:
        self.chain = chain
        self._url = url
        self._http = http
        self._clock = clock
        self._max_lag_s = max_lag_s

    async def _post(self, body: object) -> Any:
        request = self._http.post(self._url, json=body, timeout=_PATIENCE, allow_redirects=False)
        async with request as reply:
            if reply.status != 200:
                raise NodeFailure(self.chain, f"answered with the HTTP status {reply.status}")
            content = bytearray()
            async for chunk in reply.content.iter_any():
                content += chunk
                if len(content) > _MAX_REPLY_BYTES:
                    return {}
        return json.loads(content)

    async def _ask(self, method: str, *params: object) -> Any:
        """None where the node will not do this one thing, as for a call that reverts."""
        with calling("node", method):
            try:
                body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
                reply = await self._post(body)
                if (reply.get("error") or {}).get("code") == _NO_SUCH_METHOD:
                    raise NodeFailure(self.chain, f"does not offer {method}")
                return reply.get("result")
            except (aiohttp.ClientError, TimeoutError, *_MALFORMED) as error:
                raise NodeFailure(self.chain, f"gave no answer ({type(error).__name__})") from None

    async def head(self) -> Block:
        """A node that has fallen behind would make an old price look fresh."""
        chain_id, latest = await asyncio.gather(
            self._ask("eth_chainId"), self._ask("eth_getBlockByNumber", "latest", False)
        )
        try:
            is_this_chain = int(chain_id, 16) == self.chain.id
            block = Block(int(latest["number"], 16), int(latest["timestamp"], 16))
        except _MALFORMED:
            raise NodeFailure(self.chain, "did not give its chain and its latest block") from None
        if not is_this_chain:
            raise NodeFailure(self.chain, f"is on chain {int(chain_id, 16)}")
        if 0 < self._max_lag_s < (lag_s := abs(self._clock() // 1_000 - block.time_s)):
            raise NodeFailure(self.chain, f"has a latest block that is {lag_s} s from the present")
        return block

    async def probe(self) -> None:
        await self.head()

    async def simulate(self, transaction: Transaction, wallet: str, block: Block) -> Effects:
        call = transaction.as_call(wallet)
        traced = await self._ask("debug_traceCall", call, hex(block.number), _TRACER)
        if traced is None:
            raise Unjudgeable("The node did not trace it. The wallet may lack ether, or it gas.")
        try:
            execution = Execution(self.chain, Frame(traced))
            if (execution.wallet, execution.frame.to) != (wallet, transaction.to):
                raise NodeFailure(self.chain, "traced another call")
            effects, doubt = execution.effects(), doubt_about(execution)
            # Any other contract could pass a router one floor today, and another tomorrow.
            floor = execution.stated_floor if execution.calls_router else None
        except _MALFORMED:
            raise NodeFailure(self.chain, "gave a trace that cannot be read") from None
        effects.MergeFrom(
            Effects(
                min_amount_out=None if floor is None else str(floor),
                max_gas_fee_wei=str(min(transaction.max_gas_fee_wei, AMOUNT_LIMIT - 1)),
                doubt=doubt,
            )
        )
        return effects

    async def _read(self, contract: str, function: str, block: Block) -> bytes:
        call = {"to": contract, "data": "0x" + selector(function).hex()}
        try:
            return as_bytes(await self._ask("eth_call", call, hex(block.number)))
        except _MALFORMED:
            return b""

    async def _decimals(self, contract: str, block: Block) -> int | None:
        if contract == ETHER.lower():
            return 18
        output = await self._read(contract, "decimals()", block)
        return word(output) if len(output) == 32 and word(output) <= MAX_DECIMALS else None

    async def price(self, token: str, feed: Feed, block: Block) -> Conditions.Price | None:
        """None where the token or its feed does not answer as one."""
        if not feed.address:
            decimals = await self._decimals(token, block)
            return (
                None if decimals is None else Conditions.Price(token=token, token_decimals=decimals)
            )
        decimals, feed_decimals, last = await asyncio.gather(
            self._decimals(token, block),
            self._decimals(feed.address, block),
            self._read(feed.address, "latestRoundData()", block),
        )
        if decimals is None or feed_decimals is None or len(last) != _ROUND_BYTES:
            return None
        usd_e18 = word(last, 1, signed=True) * 10**18 // 10**feed_decimals
        return Conditions.Price(
            token=token,
            token_decimals=decimals,
            usd_e18=str(usd_e18) if 0 < usd_e18 < AMOUNT_LIMIT else None,
            updated_at_s=min(word(last, 3), 2**63),
            feed=feed.address,
        )
