"""How far to move the clock for a bot that hardly sleeps, or never does."""

SECOND_MS = 1_000

_SHORT_SLEEP_MS = 400
_MOST_SHORT_SLEEPS = 2_000
_FREE_REQUESTS = 200


class Pace:
    """It counts, and reads no clock, so that a bot that acts alike is paced alike."""

    def __init__(self) -> None:
        self._short_sleeps = 0
        self._requests = 0

    def wake_ms(self, now_ms: int, timer_ms: int) -> int:
        """A long run of very short sleeps is stretched to whole seconds."""
        self._requests = 0
        self._short_sleeps = self._short_sleeps + 1 if timer_ms - now_ms < _SHORT_SLEEP_MS else 0
        if self._short_sleeps <= _MOST_SHORT_SLEEPS:
            return timer_ms
        return max(timer_ms, (now_ms // SECOND_MS + 1) * SECOND_MS)

    def request_ms(self) -> int:
        """Requests take no time, until there are too many with no sleep between them."""
        self._requests += 1
        return SECOND_MS if self._requests > _FREE_REQUESTS else 0
