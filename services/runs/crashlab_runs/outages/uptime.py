"""Since when this process has been able to record calls.

A call that fails because the runs service, its database or every gateway is down may leave no
event. So an agent's silence counts against it only if we were listening throughout.
"""

import time
from collections.abc import Callable, Iterable

from crashlab_kit.clock import Clock
from crashlab_kit.stalls import Period, Stalls

_MAX_SILENCE_S = 10
"""A process that confirms nothing for longer was frozen, or its database hung."""


class Uptime:
    def __init__(self, clock: Clock, monotonic_s: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._monotonic_s = monotonic_s
        self.restart()

    def restart(self, staged: Iterable[Period] = ()) -> None:
        """Forget the past. A replay stages the downtime that its run met."""
        self._staged = list(staged)
        self.stalls = Stalls(self._clock, self._monotonic_s)
        self._since_ms = self._confirmed_ms = self._clock()
        self._unwritable_since_ms: int | None = None
        self._good_until_s: float | None = self._monotonic_s() + _MAX_SILENCE_S

    def confirm(self) -> None:
        """The ledger has just answered."""
        if self._has_lapsed():
            self._since_ms = self._clock()
            self.stalls.add(Period(self._confirmed_ms, self._since_ms))
        self._confirmed_ms = self._clock()
        self._good_until_s = self._monotonic_s() + _MAX_SILENCE_S

    def interrupt(self) -> None:
        """The ledger has just failed, or the last gateway has gone."""
        self._good_until_s = None

    def write_failed(self) -> None:
        """A full disk answers reads, so only a write that succeeds ends this."""
        self._unwritable_since_ms = self._unwritable_since_ms or self._clock()

    def wrote(self) -> None:
        if self._unwritable_since_ms:
            self._since_ms = self._clock()
            self.stalls.add(Period(self._unwritable_since_ms, self._since_ms))
            self._unwritable_since_ms = None

    def unbroken_since(self, at_ms: int) -> bool:
        return self._since_ms <= at_ms and not (self._has_lapsed() or self._unwritable_since_ms)

    def downtime(self) -> list[Period]:
        starts_ms = (self._confirmed_ms if self._has_lapsed() else None, self._unwritable_since_ms)
        present = (Period(start_ms, self._clock()) for start_ms in starts_ms if start_ms)
        return [*self._staged, *self.stalls.periods(), *present]

    def _has_lapsed(self) -> bool:
        return self._good_until_s is None or self._monotonic_s() > self._good_until_s
