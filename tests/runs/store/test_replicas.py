"""Two whole servers on one PostgreSQL, which crashes under them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.deployment import deployment
from tests.support.http_run import ORDER, HttpRun, error_of, ok
from tests.support.postgres import PostgresServer
from tests.support.processes import eventually
from tests.support.sse import messages

UNAVAILABLE = 503, "unavailable"


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with PostgresServer(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="module")
def replicas(postgres, tmp_path_factory):
    """Both start at once on an empty database."""
    url = postgres.new_database()
    labs = [deployment(tmp_path_factory.mktemp("lab"), CRASHLAB_DATABASE_URL=url) for _ in "ab"]
    with ExitStack() as stack, ThreadPoolExecutor(2) as threads:
        yield list(threads.map(stack.enter_context, labs))


def through(lab, run):
    return HttpRun(lab.http, {"runId": run.id, "token": run.token, "context": run.context})


def test_a_stream_follows_another_replica_and_outlasts_an_outage(replicas, postgres):
    here, there = replicas
    run, ended = here.open(), here.open()
    ended.finish()
    link = ok(ended.post("share"))["path"]
    order = run.quoted_order()

    with there.http.stream("GET", f"{run.path}/events", headers=run.headers) as reply:
        events = messages(reply)
        assert [next(events)["type"] for _ in range(2)] == ["start", "quote"]
        run.get("balances")
        assert next(events)["type"] == "balances"

        postgres.kill()
        try:
            replies = [here.create(), here.http.get(link), ended.post("share")]
            replies += [run.get(route) for route in ("context", "swaps", "report", "events")]
            replies += [run.post("quote", ORDER), run.post("swap", order), run.post("finish")]
            assert {error_of(reply) for reply in replies} == {UNAVAILABLE}
            eventually(lambda: here.http.get("/ready").status_code == 503)
            assert here.http.get("/health").status_code == 200
        finally:
            postgres.start()

        assert ok(run.post("swap", order))["status"] == "executed"
        assert through(there, run).finish()["verdict"] == "passed"
        rest = list(events)
        assert [event["seq"] for event in rest] == list(range(4, 4 + len(rest)))
        # The gateway's news of the calls that it failed may reach the ledger at any point.
        assert [event["type"] for event in rest if event["type"] != "missed"] == ["swap", "finish"]


def test_a_timeout_after_an_outage_is_not_the_agents_fault(replicas, postgres):
    lab = replicas[0]

    def scorecard_at_timeout(run):
        eventually(lambda: run.report()["finishedAt"])
        return run.report()["scorecard"]["verdict"], run.report()["scorecard"]["cause"]

    cut_off = lab.open(policy={"deadlineSeconds": 5})
    servers = [each.servers["runs"] for each in replicas]
    postgres.kill()
    try:
        # By the third, a sweep for overdue runs has failed, and not just a count of open ones.
        enough = {server: len(server.lines("sweep_postponed")) + 3 for server in servers}
        eventually(lambda: all(len(s.lines("sweep_postponed")) >= n for s, n in enough.items()))
    finally:
        postgres.start()

    assert scorecard_at_timeout(cut_off) == ("error", "lab")
    # Once every replica has noticed that the outage is over, silence counts again.
    brief = {"deadlineSeconds": 1}
    eventually(lambda: scorecard_at_timeout(lab.open(policy=brief)) == ("fail", None))


def test_crashes_under_load_lose_no_swap_and_double_none(replicas, postgres):
    """Four clients race on two runs, and send each retry to the other replica."""
    amount, cap = 1_000_000, 12_000_000
    runs = [replicas[0].open(policy={"spendCap": str(cap), "quoteTtlSeconds": 300}) for _ in "ab"]
    told, outages, done = [], [], threading.Event()

    def insist(run, turn, *request):
        def answered():
            nonlocal turn
            turn += 1
            reply = through(replicas[turn % 2], run).post(*request)
            if reply.status_code == 200:
                return reply.json()
            assert error_of(reply) == UNAVAILABLE
            outages.append(reply)
            return None

        return eventually(answered, 120)

    def client(number):
        run, order = runs[number % 2], ORDER | {"amountIn": str(amount)}
        while not done.is_set():
            quote_id = insist(run, number // 2, "quote", order)["quoteId"]
            swap = order | {"quoteId": quote_id}, {"Idempotency-Key": quote_id}
            told.append((quote_id, insist(run, number // 2, "swap", *swap)))

    def wait_for(found, more):
        target = len(found) + more
        eventually(lambda: len(found) >= target or [c.result() for c in clients if c.done()], 120)

    with ThreadPoolExecutor(4) as threads:
        clients = [threads.submit(client, number) for number in range(4)]
        try:
            for _ in range(3):
                wait_for(told, 6)
                postgres.kill()
                try:
                    wait_for(outages, 1)
                finally:
                    postgres.start()
            wait_for(told, 30)
        finally:
            done.set()
    assert [each.result() for each in clients] == [None] * 4

    recorded = []
    for run in runs:
        events = run.finish()["events"]
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        swaps = [event for event in events if event["type"] == "swap" and not event["error"]]
        recorded += [(swap["request"]["quoteId"], swap["reply"]) for swap in swaps]
        assert sum(swap["reply"]["status"] == "executed" for swap in swaps) <= cap // amount
    assert len(recorded) == len(told)
    assert dict(recorded) == dict(told)
    assert {reply["status"] for _, reply in told} == {"executed", "refused"}
