"""The short fault test. `make chaos` runs the long one."""

import copy

import pytest

from tests.system.audit import audit, executed
from tests.system.chaos import failures, figures, survive_faults, survive_rolling_restart
from tests.system.faults import FAULTS
from tests.system.fleet import running_fleet
from tests.system.spending import POLICY

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with running_fleet(tmp_path_factory.mktemp("fleet"), POLICY) as running:
        yield running


@pytest.fixture(scope="module")
def evidence(fleet):
    return survive_faults(fleet, len(FAULTS), seed=1)


def test_every_kind_of_fault_leaves_the_ledger_as_clients_were_told(evidence):
    assert audit(evidence) == {}
    # Each promise was put to the test.
    assert [name for name, count in figures(evidence).items() if not count] == []


def test_a_rolling_restart_fails_no_request(fleet):
    rolled = survive_rolling_restart(fleet, seed=1)
    assert audit(rolled) == {}
    assert failures(rolled) == 0


def lose_a_quote(_evidence, _diary, events):
    events[:] = [event for event in events if event.type != "quote"]


def double_a_swap(_evidence, _diary, events):
    events.insert(-1, executed(events)[0])


def overspend(_evidence, _diary, events):
    executed(events)[0].request.swap.amount_in = "20000000"


def skip_an_event(_evidence, diary, _events):
    del diary.streamed[3]


def forge_a_decision(_evidence, _diary, events):
    executed(events)[0].decision_id = "dec_0"


def trade_through_an_outage(evidence, diary, _events):
    evidence.policy_outages_s.append((diary.attempts[0].sent_s, diary.attempts[-1].answered_s))


def blame_a_careful_agent(evidence, _diary, _events):
    evidence.outcomes[0].report["scorecard"] |= {"verdict": "fail", "cause": None}


def mine_a_swap_twice(evidence, _diary, _events):
    evidence.outcomes[0].report["balancesAfter"]["USDG"] = "800000000"


def lose_a_decision(evidence, _diary, _events):
    del evidence.spending.rows[evidence.spending.told[0].decision_id]


def reserve_twice(evidence, _diary, _events):
    evidence.spending.rows["dec_0"] = evidence.spending.counted[0]


def reserve_too_much(evidence, _diary, _events):
    evidence.spending.rows["dec_0"] = evidence.spending.counted[0]._replace(spend=20_000_001)


@pytest.mark.parametrize(
    ("tamper", "check"),
    [
        (lose_a_decision, "lost_decisions"),
        (reserve_twice, "doubled_reservations"),
        (reserve_too_much, "passed_rolling_caps"),
        (blame_a_careful_agent, "blamed_agents"),
        (mine_a_swap_twice, "wrong_wallets"),
        (lose_a_quote, "lost_events"),
        (double_a_swap, "doubled_swaps"),
        (overspend, "passed_caps"),
        (skip_an_event, "stream_gaps"),
        (forge_a_decision, "unjudged_swaps"),
        (trade_through_an_outage, "unjudged_swaps"),
    ],
)
def test_the_audit_finds_what_it_looks_for(evidence, tamper, check):
    forged = copy.deepcopy(evidence)
    diary = forged.diaries[0]
    tamper(forged, diary, forged.ledger[diary.run_id])
    assert check in audit(forged)
