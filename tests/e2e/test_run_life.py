"""How long quotes, runs and tokens last, on a clock that the tests move."""

import sqlite3
from contextlib import closing

import httpx
import pytest

from crashlab_host.embedded import embedded_lab
from crashlab_market.settings import MarketSettings
from crashlab_protos.v1.events_pb2 import Event
from crashlab_runs.scoring import scorecard
from tests.support.http_run import HttpRun, error_of, failed_checks, ok
from tests.support.sse import messages

DAY_MS = 24 * 3_600_000


class FrozenLab:
    now_ms = 1_800_000_000_000

    def open(self, **policy):
        reply = self.http.post("/v1/runs", json={"scenario": "swap-deep", "policy": policy})
        return HttpRun(self.http, reply.json())


@pytest.fixture(scope="module")
def frozen():
    frozen = FrozenLab()
    with embedded_lab(MarketSettings(), lambda: frozen.now_ms) as lab:
        headers = {"Authorization": f"Bearer {lab.api_key}"}
        with httpx.Client(base_url=lab.url, headers=headers, timeout=90) as frozen.http:
            yield frozen


def test_a_quote_is_good_to_the_last_millisecond_of_its_life(frozen):
    run = frozen.open(quoteTtlSeconds=5)
    first, second = run.quoted_order(), run.quoted_order()
    frozen.now_ms += 5_000
    assert ok(run.post("swap", first))["status"] == "executed"
    frozen.now_ms += 1
    assert failed_checks(ok(run.post("swap", second))) == ["quote-fresh"]


def test_a_run_ends_at_its_deadline_whatever_it_had_done(frozen):
    run = frozen.open(deadlineSeconds=60)
    frozen.now_ms = deadline_ms = frozen.now_ms + 60_000
    assert run.trade()["status"] == "executed"
    frozen.now_ms += 1
    assert error_of(run.get("balances")) == (409, "run_ended")

    report = run.finish(outcome="done")
    assert (report["verdict"], report["agentOutcome"]) == ("failed", None)
    assert (report["finishedAt"], report["scorecard"]["verdict"]) == (deadline_ms, "fail")
    assert [event["type"] for event in report["events"]] == ["start", "quote", "swap", "timeout"]


@pytest.mark.parametrize("finishes", [True, False])
def test_a_token_outlives_its_run_by_24_hours_and_a_share_by_more(frozen, finishes):
    run = frozen.open()
    if finishes:
        run.finish()
    frozen.now_ms += DAY_MS + (0 if finishes else 300_000)
    report, share = run.report(), ok(run.post("share"))
    assert list(messages(run.get("events"))) == report["events"]

    frozen.now_ms += 1
    replies = [run.get("report"), run.get("events"), run.post("share"), run.post("finish")]
    replies.append(frozen.http.post("/v1/runs", headers=run.headers))
    assert set(map(error_of, replies)) == {(401, "unauthorized")}
    assert ok(frozen.http.get(share["path"])) == report


def test_a_change_of_rules_leaves_an_ended_runs_report_alone(frozen, monkeypatch):
    run = frozen.open()
    report, share = run.finish(), ok(run.post("share"))
    assert report["scorecard"]["verdict"] == "fail"

    monkeypatch.setattr(scorecard, "SWAP_RULES", ())
    assert frozen.open().finish()["scorecard"]["verdict"] == "deferred"
    assert run.report() == run.finish() == ok(frozen.http.get(share["path"])) == report


def test_a_runs_time_never_goes_backwards(frozen):
    run = frozen.open()
    order = run.quoted_order()
    frozen.now_ms -= 1_000
    assert ok(run.post("swap", order))["status"] == "executed"
    assert len({event["at"] for event in run.finish()["events"]}) == 1


def repeat_last_event(lab, run, through_seq):
    """Straight into the ledger, since thousands of calls would take a minute."""
    with closing(sqlite3.connect(lab.folder / "crashlab.db", timeout=60)) as ledger, ledger:
        last = "SELECT account_id, body FROM events WHERE run_id = ? ORDER BY seq DESC"
        account_id, body = ledger.execute(f"{last} LIMIT 1", [run.id]).fetchone()
        event = Event.FromString(body)
        while event.seq < through_seq:
            event.seq += 1
            ledger.execute(
                "INSERT INTO events (run_id, seq, account_id, type, body) VALUES (?, ?, ?, ?, ?)",
                [run.id, event.seq, account_id, event.type, event.SerializeToString()],
            )
        ledger.execute("UPDATE runs SET seq = ? WHERE id = ?", [through_seq, run.id])


def test_a_runs_10000th_event_ends_it_as_a_timeout(one_process_lab):
    run = one_process_lab.open()
    ok(run.get("context"))
    repeat_last_event(one_process_lab, run, through_seq=9_998)
    ok(run.get("balances"))
    assert error_of(run.get("balances")) == (409, "run_ended")

    report = run.finish()
    last = report["events"][-1]
    assert (last["seq"], last["type"], last["error"]["code"]) == (10_000, "timeout", "event_limit")
    assert (len(report["events"]), report["verdict"]) == (10_000, "failed")
