"""Which twins a strategy's run is held against."""

from types import SimpleNamespace

import pytest

from crashlab_lab.play.players import Played
from crashlab_lab.play.strategy.player import StrategyPlayer

FILE = 'extends = "strategy"\nid = "{0}"\n[hazards.{0}]\n'


@pytest.fixture
def played(monkeypatch):
    """The twins given to each run. A twin ends with the next of `played.errors`."""
    made = SimpleNamespace(twins=[], errors=[])

    def run(_player, _client, _scenario, options, _watchdog, twins=()):
        made.twins.append(list(twins))
        error = made.errors.pop() if options.get("twin") and made.errors else None
        card = SimpleNamespace(verdict="pass", trading="summary")
        return Played(SimpleNamespace(scorecard=card), None, error)

    monkeypatch.setattr(StrategyPlayer, "_run", run)
    return made


def play(player, hazard, seed=0):
    return player.play(None, None, {"scenario_toml": FILE.format(hazard), "seed": seed}, None)


@pytest.mark.parametrize(("seed", "runs"), [(0, 4), (1, 6)])
def test_files_that_differ_only_in_their_faults_share_twins_unless_a_seed_varies_those(
    played, seed, runs
):
    player = StrategyPlayer(None, None, has_twin=True)
    assert [play(player, each, seed).excuse for each in ("wick", "restart")] == [None, None]
    assert (len(played.twins), played.twins[-1]) == (runs, ["summary"] * 2)


def test_a_run_does_not_pass_when_a_twin_was_cut_short(played):
    played.errors.append("It timed out.")
    assert "twin" in play(StrategyPlayer(None, None, has_twin=True), "wick").excuse
