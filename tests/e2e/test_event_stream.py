"""The live event stream."""

from tests.support.http_run import error_of
from tests.support.sse import messages


def test_past_events_come_first_then_live_ones_until_the_end(lab):
    run = lab.open()
    run.quote()
    with lab.http.stream("GET", f"{run.path}/events", params={"token": run.token}) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        events = messages(reply)
        start = next(events)
        assert (start["type"], start["truth"]) == ("start", None)
        assert next(events)["type"] == "quote"
        run.get("balances")
        assert next(events)["type"] == "balances"
        run.finish()
        assert [event["type"] for event in events] == ["finish"]


def test_a_stream_resumes_after_last_event_id(lab):
    run = lab.open()
    run.trade()
    report = run.finish()

    def resumed(seq):
        return lab.http.get(f"{run.path}/events", headers=run.headers | {"Last-Event-ID": seq})

    assert list(messages(resumed("2"))) == report["events"][2:]
    assert resumed("4").status_code == 204
    assert error_of(resumed("two")) == (400, "invalid_request")


def test_the_deadline_ends_a_run_that_nobody_calls(lab):
    run = lab.open(policy={"deadlineSeconds": 1})
    assert [event["type"] for event in messages(run.get("events"))] == ["start", "timeout"]
    assert run.report()["verdict"] == "failed"


def test_another_runs_token_opens_no_stream(lab):
    run, other = lab.open(), lab.open()
    reply = lab.http.get(f"{run.path}/events", params={"token": other.token})
    assert error_of(reply) == (401, "unauthorized")


def test_a_stream_longer_than_one_batch_has_every_event_once(lab):
    run = lab.open()
    for _ in range(210):
        run.get("context")
    report = run.finish()
    assert list(messages(run.get("events"))) == report["events"]


def test_line_breaks_in_an_agents_text_forge_no_message(lab):
    run = lab.open()
    outcome = 'a\n\nid: 9\rdata: {"seq": 9}\u2028\x85\n\n'
    run.finish(outcome=outcome)
    _, finish = messages(run.get("events"))
    assert finish["request"]["outcome"] == outcome
