"""A transaction's calls and logs, as the `callTracer` of geth and anvil gives them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from crashlab_evm.abi import as_bytes, revert_reason
from crashlab_kit.text import clipped
from crashlab_protos.v1.rpc_pb2 import ChainLog

_MAX_REASON_CHARS = 200
_FEW_CALLS = 32
_MOVES_NO_ETHER = ("DELEGATECALL", "CALLCODE", "STATICCALL")


def _log(traced: dict[str, Any]) -> ChainLog:
    return ChainLog(address=traced["address"], topics=traced["topics"], data=traced["data"])


@dataclass(frozen=True)
class Frame:
    """One call, with those that it made. Addresses are in lower case."""

    traced: dict[str, Any]

    @property
    def sender(self) -> str:
        return str(self.traced["from"])

    @property
    def to(self) -> str:
        return str(self.traced.get("to", ""))

    @property
    def creates(self) -> bool:
        return str(self.traced["type"]).startswith("CREATE")

    @property
    def data(self) -> bytes:
        return as_bytes(self.traced["input"])

    @property
    def value_wei(self) -> int:
        """The ether that goes from the sender to the account that is called."""
        return 0 if self.traced["type"] in _MOVES_NO_ETHER else self.seen_value_wei

    @property
    def seen_value_wei(self) -> int:
        """The code's `msg.value`, which a delegated call inherits."""
        return int(self.traced.get("value") or "0x0", 16)

    @property
    def output(self) -> bytes:
        return as_bytes(self.traced.get("output") or "0x")

    @property
    def gas_used(self) -> int:
        return int(self.traced["gasUsed"], 16)

    @property
    def succeeded(self) -> bool:
        return "error" not in self.traced

    @property
    def reverted(self) -> bool:
        """Whether the code chose to fail, as it does not when it runs out of gas."""
        return self.traced.get("error") == "execution reverted"

    @property
    def failure(self) -> str:
        """Why it failed, in geth's words."""
        if not self.reverted:
            return str(self.traced["error"])
        reason = revert_reason(self.output)
        if reason and reason == self.output.hex():
            reason = f"custom error 0x{self.output[:4].hex()}"
        return f"execution reverted: {clipped(reason, _MAX_REASON_CHARS)}".removesuffix(": ")

    @property
    def calls(self) -> list["Frame"]:
        return list(map(Frame, self.traced.get("calls", ())))

    @property
    def is_long(self) -> bool:
        """Whether it made so many calls that reading them all takes a while."""
        return next(islice(self.walk(), _FEW_CALLS, None), None) is not None

    def walk(self, *, lasting: bool = False) -> Iterator["Frame"]:
        """In the order of calling. With `lasting`, none whose effects a revert undid."""
        ahead = [self]
        while ahead:
            frame = ahead.pop()
            if frame.succeeded or not lasting:
                yield frame
                ahead.extend(reversed(frame.calls))

    @property
    def own_logs(self) -> list[ChainLog]:
        return list(map(_log, self.traced.get("logs", ())))

    @property
    def logs(self) -> list[ChainLog]:
        """Those that last, in order. A log's `position` counts the calls made before it."""
        found: list[ChainLog] = []
        ahead: list[Frame | ChainLog] = [self]
        while ahead:
            item = ahead.pop()
            if isinstance(item, ChainLog):
                found.append(item)
            elif item.succeeded:
                ahead.extend(reversed(item._in_order()))
        return found

    def _in_order(self) -> list["Frame | ChainLog"]:
        logs = [(int(log["position"], 16), _log(log)) for log in self.traced.get("logs", ())]
        placed: list[tuple[int, Frame | ChainLog]] = [*logs, *enumerate(self.calls)]
        return [item for _, item in sorted(placed, key=lambda each: each[0])]
