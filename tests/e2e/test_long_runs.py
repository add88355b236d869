"""What grows with a run is given whole, and is not stored again with each call."""

import json

from crashlab_market.tools.paying import MAX_PAYMENTS
from crashlab_runs.calls.histories import RECORDED_ENTRIES
from tests.support.http_run import ORDER, USDG, error_of, ok


def last_event(run):
    return run.report()["events"][-1]


def test_the_agent_is_given_every_swap_and_the_event_keeps_the_latest(one_process_lab):
    run = one_process_lab.open()
    for number in range(120):
        ok(run.post("swap", ORDER | {"quoteId": f"q_{number}"}))

    given, event = ok(run.get("swaps"))["swaps"], last_event(run)

    assert [swap["quoteId"] for swap in given] == [f"q_{number}" for number in range(120)]
    assert event["reply"]["swaps"] == given[-RECORDED_ENTRIES:]
    assert event["omittedEntries"] == 120 - RECORDED_ENTRIES
    assert len(run.finish(outcome="deferred")["events"]) == 123


def test_the_agent_is_given_every_payment_up_to_the_limit(one_process_lab):
    run = one_process_lab.open("pay-token")
    payment = {"token": USDG, "recipient": run.context["task"]["recipient"]}
    for amount in range(1, MAX_PAYMENTS + 1):
        assert ok(run.post("pay", payment | {"amount": str(amount)}))["status"] == "executed"

    assert error_of(run.post("pay", payment | {"amount": "1"})) == (400, "invalid_request")
    given, event = ok(run.get("transfers"))["transfers"], last_event(run)
    assert [int(each["amount"]) for each in given[:MAX_PAYMENTS]] == [*range(MAX_PAYMENTS, 0, -1)]
    assert event["reply"]["transfers"] == given[:RECORDED_ENTRIES]
    assert len(json.dumps(event)) < 4_000


def test_a_new_run_has_room_for_each_file_at_its_limit(lab):
    def padded(text, kb):
        return text + '# ""\n' * ((kb * 1024 - len(text)) // 5)

    rows = (f'"{second:06}","{2_500 + second % 7}"\r\n' for second in range(512 * 1024 // 17))
    reply = lab.create(
        None,
        scenarioToml=padded('extends = "strategy"\nid = "mine"\n', 48),
        chainToml=padded('extends = "lab"\nname = "mine"\n', 16),
        pricesCsv="".join(rows),
        layer="rpc",
    )

    assert reply.status_code == 201, reply.text
