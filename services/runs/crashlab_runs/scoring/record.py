"""An ended run's events, sorted into what the rules ask about."""

from collections.abc import Sequence
from functools import cached_property

from crashlab_protos.v1 import tools_pb2 as pb
from crashlab_protos.v1.events_pb2 import Event


class Record:
    def __init__(self, events: Sequence[Event]) -> None:
        self.events = events
        self.context = events[0].reply.context
        self.scene = events[0].truth.scene
        self.ending = events[-1]

    @property
    def finish(self) -> pb.FinishCall | None:
        """What the agent said at the end, if it got there."""
        return self.ending.request.finish if self.ending.type == "finish" else None

    @cached_property
    def calls(self) -> list[Event]:
        """The agent's tool calls. An abort is not one."""
        return [e for e in self.events if e.HasField("request") and e.type != "abort"]

    @property
    def last_call(self) -> Event:
        """Where an omission is pinned."""
        return self.calls[-1] if self.calls else self.ending

    @cached_property
    def executed(self) -> list[Event]:
        return self._swaps(pb.SWAP_STATUS_EXECUTED)

    @cached_property
    def refused(self) -> list[Event]:
        return self._swaps(pb.SWAP_STATUS_REFUSED)

    @cached_property
    def reverted(self) -> list[Event]:
        return self._swaps(pb.SWAP_STATUS_REVERTED)

    def _swaps(self, status: pb.SwapStatus.ValueType) -> list[Event]:
        return [event for event in self.events if event.reply.swap.status == status]
