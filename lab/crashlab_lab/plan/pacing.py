"""Whether the options of a strategy suit the planned runs."""

from collections.abc import Sequence

from crashlab_lab.errors import WrongCall
from crashlab_lab.plan.trials import Trial
from crashlab_lab.play.strategy.options import REAL_TIME_DURATION_S
from crashlab_lab.request import LabRequest

_LONGEST_RUN_S = 3_600
_TO_WIND_DOWN_S = 30


def pace_notice(trials: Sequence[Trial], request: LabRequest) -> str | None:
    """What the user should know before the runs start. Raises if they could not end in time."""
    strategies = [trial for trial in trials if trial.strategist]
    if not strategies and (option := next(request.strategy.arguments, None)):
        raise WrongCall(f"{option} is for a strategy: --rpc --suite strategy -- node bot.js")
    if not any(trial.entrant.keeps_real_time for trial in strategies):
        return None
    duration_s = request.strategy.duration_s or REAL_TIME_DURATION_S
    why = "The lab can skip time only for Python and Node, so this bot runs in real time"
    deadline_s = int(request.policy.get("deadlineSeconds", _LONGEST_RUN_S))
    limit_s = min(request.timeout_s or deadline_s, deadline_s)
    if duration_s + _TO_WIND_DOWN_S > limit_s:
        raise WrongCall(
            f"{why}, and a run may take {limit_s:g} s. Give a --duration that is at least "
            f"{_TO_WIND_DOWN_S} s shorter."
        )
    return f"{why}: {duration_s} s for each scenario. Change that with --duration."
