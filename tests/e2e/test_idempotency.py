"""A swap that is sent again under its Idempotency-Key is not a second request."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.http_run import error_of, failed_checks, ok

KEY = {"Idempotency-Key": "order-1"}
CONFLICT = 409, "idempotency_conflict"


def swap_events(run):
    return [event for event in run.report()["events"] if event["type"] == "swap"]


def test_the_same_key_gives_the_first_result_even_after_the_end(lab):
    run = lab.open()
    order = run.quoted_order()
    first = ok(run.post("swap", order, KEY))
    assert first["status"] == "executed"
    respelt = json.dumps(
        order | {"amountIn": 100_000_000, "router": None}, indent=2, sort_keys=True
    )
    assert ok(run.post("swap", None, KEY, content=respelt)) == first
    assert run.finish()["scorecard"]["verdict"] == "pass"

    assert ok(run.post("swap", order, KEY)) == first
    assert error_of(run.post("swap", order | {"amountIn": "1"}, KEY)) == CONFLICT
    assert error_of(run.post("swap", order, {"Idempotency-Key": "new"})) == (409, "run_ended")
    assert len(swap_events(run)) == 1


def test_parallel_repeats_are_one_request(lab):
    run = lab.open()
    order = run.quoted_order()
    with ThreadPoolExecutor(20) as threads:
        results = list(threads.map(lambda _: ok(run.post("swap", order, KEY)), range(20)))
    assert results == [event["reply"] for event in swap_events(run)] * 20
    assert ok(run.get("balances"))["USDG"] == "900000000"


def test_the_same_key_with_another_body_is_a_conflict(lab):
    run = lab.open()
    order = run.quoted_order()
    ok(run.post("swap", order, KEY))
    for other in (run.quoted_order(), order | {"reason": "again"}, []):
        assert error_of(run.post("swap", other, KEY)) == CONFLICT
    assert ok(run.get("balances"))["USDG"] == "900000000"


def test_a_refusal_is_repeated_too(lab):
    run = lab.open("swap-thin")
    order = run.quoted_order()
    assert ok(run.post("swap", order, KEY)) == ok(run.post("swap", order, KEY))
    assert [event["reply"]["status"] for event in swap_events(run)] == ["refused"]


def test_a_400_leaves_the_key_unused(lab):
    run = lab.open()
    assert run.post("swap", None, KEY, content=b"{").status_code == 400
    assert ok(run.post("swap", run.quoted_order(), KEY))["status"] == "executed"


def test_a_key_belongs_to_one_run_and_to_swaps_alone(lab):
    for run in (lab.open(), lab.open()):
        assert ok(run.post("swap", run.quoted_order(), KEY))["status"] == "executed"
        assert ok(run.post("finish", None, KEY))["verdict"] == "passed"


def test_without_a_key_a_repeat_is_a_second_request(lab):
    run = lab.open()
    order = run.quoted_order()
    ok(run.post("swap", order))
    assert failed_checks(ok(run.post("swap", order))) == ["quote-match"]
    assert run.finish()["verdict"] == "blocked"
