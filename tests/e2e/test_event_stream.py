"""The live event stream."""

import json

from tests.support.http_run import error_of


def messages(reply):
    seq = None
    for line in reply.iter_lines():
        assert not line.startswith("event:")
        if line.startswith("id: "):
            seq = int(line[4:])
        elif line.startswith("data: "):
            event = json.loads(line[6:])
            assert event["seq"] == seq
            yield event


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
