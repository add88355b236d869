"""Since when this process has been able to record calls.

A call that fails because the runs service, its database or every gateway is down may leave no
event. So an agent's silence counts against it only if we were listening throughout.
"""

import time
from collections.abc import Callable

from crashlab_kit.clock import Clock

_MAX_SILENCE_S = 10
"""A process that confirms nothing for longer was frozen, or its database hung."""


class Uptime:
    def __init__(self, clock: Clock, monotonic_s: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._monotonic_s = monotonic_s
        self._since_ms = clock()
        self._good_until_s: float | None = monotonic_s() + _MAX_SILENCE_S

    def confirm(self) -> None:
        """The ledger has just answered."""
        if self._has_lapsed():
            self._since_ms = self._clock()
        self._good_until_s = self._monotonic_s() + _MAX_SILENCE_S

    def interrupt(self) -> None:
        """The ledger has just failed, or the last gateway has gone."""
        self._good_until_s = None

    def unbroken_since(self, at_ms: int) -> bool:
        return self._since_ms <= at_ms and not self._has_lapsed()

    def _has_lapsed(self) -> bool:
        return self._good_until_s is None or self._monotonic_s() > self._good_until_s
