"""How the multiplier has changed since a round. The token remembers only its last announcement."""

from crashlab.guard._facts import MultiplierChange
from crashlab.guard._reader import Reader


def change_since(reader: Reader, token: str, since: int, now: int) -> MultiplierChange | None:
    latest = reader.latest_announcement(token)
    if latest.effective_at <= since:
        return None
    pending = latest.effective_at > now
    after = latest.current if pending else latest.scheduled
    at = min(latest.effective_at, now)

    logged = reader.announcements(token)
    newest = next(logged, None)
    if not newest or newest[1:] != latest[1:]:
        # Until a change takes effect, the token still shows the multiplier from before it.
        is_shown = pending or latest.current != latest.scheduled
        return MultiplierChange(latest.current if is_shown else None, after, at, complete=False)

    before = newest.current
    for earlier in logged:
        took_effect = earlier.scheduled == before
        if took_effect and earlier.effective_at <= since:
            return MultiplierChange(before, after, at)
        if not took_effect and earlier.current != before:
            break  # A log is missing between the two.
        before = earlier.current
    return MultiplierChange(before, after, at, complete=False)
