"""Running an agent's message on anvil, to see every call that it makes and all that it changes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from eth_abi.exceptions import DecodingError

from crashlab_kit.json_rpc import RpcCode
from crashlab_kit.text import clipped
from crashlab_market.backends.anvil.abi import revert_reason
from crashlab_market.backends.anvil.node import Node
from crashlab_market.backends.anvil.overlay import Overlay
from crashlab_market.backends.anvil.process import RpcError
from crashlab_market.node.errors import NodeError
from crashlab_market.node.limits import MAX_GAS
from crashlab_market.node.params import Json, Message, as_bytes
from crashlab_protos.v1.rpc_pb2 import ChainLog

_MAX_REASON_CHARS = 200
_MAX_TRUSTED_DATA_CHARS = 8_192


@dataclass(frozen=True)
class Frame:
    """One call, with those that it made, as anvil's call tracer gives it."""

    traced: Json

    @property
    def to(self) -> str:
        return str(self.traced.get("to", ""))

    @property
    def data(self) -> bytes:
        return as_bytes(self.traced["input"])

    @property
    def output(self) -> bytes:
        return as_bytes(self.traced.get("output", "0x"))

    @property
    def gas_used(self) -> int:
        return int(self.traced["gasUsed"], 16)

    @property
    def succeeded(self) -> bool:
        return "error" not in self.traced

    def walk(self, *, lasting: bool = False) -> Iterator["Frame"]:
        """In the order of calling. With `lasting`, none whose effects a revert undid."""
        ahead = [self]
        while ahead:
            frame = ahead.pop()
            if frame.succeeded or not lasting:
                yield frame
                ahead.extend(map(Frame, reversed(frame.traced.get("calls", ()))))

    @property
    def logs(self) -> list[ChainLog]:
        logs = [log for frame in self.walk(lasting=True) for log in frame.traced.get("logs", ())]
        logs.sort(key=lambda log: int(log["index"], 16))
        return [ChainLog(address=g["address"], topics=g["topics"], data=g["data"]) for g in logs]

    def failure(self) -> NodeError:
        if self.traced["error"] != "execution reverted":
            return NodeError(self.traced["error"])
        try:
            reason = revert_reason(self.output)
        except (DecodingError, ValueError, OverflowError):
            reason = self.output.hex()
        if reason and reason == self.output.hex():
            reason = f"custom error 0x{self.output[:4].hex()}"
        message = f"execution reverted: {clipped(reason, _MAX_REASON_CHARS)}".removesuffix(": ")
        return NodeError(message, RpcCode.REVERTED, "0x" + self.output.hex())


@dataclass(frozen=True)
class Evm:
    """A run's chain in one block. Nothing here costs ether: fees are the caller's to charge."""

    node: Node
    overlay: Overlay
    number: int
    time_s: int
    has_agents_code: bool

    async def run(self, message: Message) -> Frame:
        return Frame(await self._trace(message, "callTracer", withLog=True))

    async def diff(self, message: Message) -> Json:
        """The accounts that the message changes, as `pre` and `post`."""
        found: Json = await self._trace(message, "prestateTracer", diffMode=True)
        return found

    async def estimate(self, message: Message) -> str:
        estimated = await self._ask(message, "eth_estimateGas", lambda state: [state, self._block])
        return str(estimated)

    @property
    def _block(self) -> Json:
        return {"number": hex(self.number), "time": hex(self.time_s)}

    async def _trace(self, message: Message, tracer: str, **config: bool) -> Any:
        options = {"tracer": tracer, "tracerConfig": config, "blockOverrides": self._block}
        return await self._ask(
            message, "debug_traceCall", lambda state: [options | {"stateOverrides": state}]
        )

    async def _ask(
        self, message: Message, method: str, rest: Callable[[Overlay], list[Any]]
    ) -> Any:
        request = {
            "from": message.sender,
            "to": message.to,
            "data": message.data,
            "value": hex(message.value),
            "gas": hex(MAX_GAS if message.gas is None else min(message.gas, MAX_GAS)),
            "nonce": hex(self.overlay.get(message.sender, {}).get("nonce", 0)),
            "accessList": [each.model_dump(by_alias=True) for each in message.access_list],
        }
        brings_code = message.to is None or len(message.data) > _MAX_TRUSTED_DATA_CHARS
        answer = await self.node.consult(
            self.overlay,
            method,
            lambda state: [request, "latest", *rest(state)],
            sandboxed=brings_code or self.has_agents_code,
        )
        if isinstance(answer, RpcError):
            # Anvil calls that gas "too high", and no library would know what it meant.
            short_of_gas = "MoreThanGasLimit" in str(answer)
            reason = "intrinsic gas too low" if short_of_gas else str(answer)
            raise NodeError(clipped(reason, _MAX_REASON_CHARS))
        return answer
