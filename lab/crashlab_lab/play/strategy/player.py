"""Playing a strategy's scenario, and the twins that it is held against."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from crashlab import Client, RunOptions, Scenario, Trading
from crashlab_kit.documents import parse_toml
from crashlab_lab.play.players import Played
from crashlab_lab.play.signing import SigningPlayer, secrets_of
from crashlab_lab.play.strategy.options import REAL_TIME_DURATION_S, StrategyOptions
from crashlab_lab.play.watchdog import Watchdog

_CALM = "strategy-calm"
"""At one seed, this market is the twin of every built-in scenario."""
_NO_TWIN = "A run of its twin did not reach the end, so nothing shows what the fault cost."


def _twins_market(options: RunOptions) -> Hashable:
    """As written, files that differ only in their names and faults have one twin, as in a hunt."""
    text, seed = options.get("scenario_toml"), options.get("seed")
    if text and not seed:
        file = parse_toml(text, max_bytes=len(text.encode()))
        if not any("twin" in table for table in file.get("hazards", {}).values()):
            text = repr({k: v for k, v in file.items() if k not in ("id", "hazards")})
    return text, options.get("task"), seed


class _Shared:
    """Runs that several scenarios need. Each is made once, by whichever asks first."""

    def __init__(self) -> None:
        self._played: dict[Hashable, Played] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get(self, key: Hashable, play: Callable[[], Played]) -> Played:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._played:
                self._played[key] = play()
            return self._played[key]


@dataclass(frozen=True)
class StrategyPlayer:
    signer: SigningPlayer
    options: StrategyOptions
    has_twin: bool = False
    _shared: _Shared = field(default_factory=_Shared)

    def suited_to(self, scenario: Scenario) -> Self:
        return replace(self, has_twin=scenario.has_twin)

    def play(
        self, client: Client, scenario: str | None, options: RunOptions, watchdog: Watchdog
    ) -> Played:
        twin = partial(self._twin, client, scenario, options, watchdog)
        if options.get("twin") or scenario == _CALM:
            return twin(0)
        # Two, since a bot that acts differently in identical markets cannot be compared.
        twins = [twin(0), twin(1)] if self.has_twin else []
        cards = (each.report.scorecard for each in twins if not each.error)
        compared = [card.trading for card in cards if card and card.trading]
        if len(compared) == len(twins):
            return self._run(client, scenario, options, watchdog, compared)
        played = self._run(client, scenario, options, watchdog)
        card = played.report.scorecard
        return replace(played, excuse=_NO_TWIN) if card and card.verdict == "pass" else played

    def _twin(
        self,
        client: Client,
        scenario: str | None,
        options: RunOptions,
        watchdog: Watchdog,
        number: int,
    ) -> Played:
        calm = options | RunOptions(twin=scenario is None)
        key = _twins_market(options), number
        return self._shared.get(key, partial(self._run, client, scenario and _CALM, calm, watchdog))

    def _run(
        self,
        client: Client,
        scenario: str | None,
        options: RunOptions,
        watchdog: Watchdog,
        twins: Sequence[Trading] = (),
    ) -> Played:
        from crashlab_lab.play.strategy.playing import Performance  # Its imports are slow.

        signer, asked = self.signer, self.options
        usual_s = None if signer.launcher.sets_clock else REAL_TIME_DURATION_S
        paced = RunOptions(duration_s=asked.duration_s or usual_s, prices_csv=asked.prices_csv)
        run = signer.open(client, scenario, options | paced)
        variables_for = partial(signer.variables, run)
        performance = Performance(
            signer.launcher, client, run, variables_for, secrets_of(run), asked.every_s
        )
        ending, gap = performance.play(watchdog)
        played = signer.ended(run, ending, partial(run.finish, twins=twins))
        return replace(played, gap=gap or played.gap)
