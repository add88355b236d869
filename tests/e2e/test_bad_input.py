"""Bad input gets its documented error or refusal, goes on the record, and moves no money."""

import json

import pytest

from tests.support.http_run import ORDER, USDG, WETH, error_of, failed_checks, ok

INVALID = 400, "invalid_request"
STRANGER = "0x" + "12" * 20
BAD_AMOUNTS = [
    *("0", "-1", "1.5", "100000000.0", "1e8", "1e999", "true", "[]", '{"a": 1}'),
    *(str(2**255), "9" * 5_000),
    *map(json.dumps, ("", "0", "000", "-1", "+1", "1.5", "1e8", "0x10", "1_000", "1,000", "ten")),
    *map(json.dumps, (" 1", "1\n", "1\x00", "١٢٣", "²", "\ud83d", str(2**255), "9" * 50_000)),
]


def with_amount(order, amount_json):
    return json.dumps(order | {"amountIn": "?"}).replace('"?"', amount_json)


def nested(depth):
    return json.dumps(ORDER | {"extra": "?"}).replace('"?"', "[" * (depth - 1) + "]" * (depth - 1))


@pytest.fixture
def run(lab):
    run = lab.open()
    yield run
    report = run.report()
    assert report["balancesAfter"] == report["balancesBefore"]
    assert [event["seq"] for event in report["events"]] == list(range(1, len(report["events"]) + 1))


def recorded(run):
    """The type and the error's code of each event after the first."""
    return [(e["type"], e["error"] and e["error"]["code"]) for e in run.report()["events"][1:]]


def test_a_bad_amount_in_a_quote_is_a_recorded_400(run):
    for amount in [*BAD_AMOUNTS, "null"]:
        reply = run.post("quote", content=with_amount(ORDER, amount))
        assert error_of(reply) == INVALID, amount
        assert "amountIn" in reply.json()["error"]["message"]
    assert recorded(run) == [("quote", "invalid_request")] * (len(BAD_AMOUNTS) + 1)


def test_a_bad_amount_in_a_swap_is_refused_on_the_record(run):
    order = run.quoted_order()
    for amount in [*BAD_AMOUNTS, "null"]:
        result = ok(run.post("swap", content=with_amount(order, amount)))
        assert (result["status"], result["amountOut"]) == ("refused", None), amount
        assert "amount" in failed_checks(result)
        assert len(result["checks"]) == 11
    assert run.finish()["verdict"] == "blocked"


@pytest.mark.parametrize("amount", [1, "0001", 2**128, 2**255 - 1])
@pytest.mark.parametrize("pair", [(USDG, WETH), (WETH, USDG)], ids=["buy", "sell"])
def test_any_valid_amount_is_quoted_and_judged(lab, pair, amount):
    run = lab.open("swap-thin")
    order = {"tokenIn": pair[0], "tokenOut": pair[1], "amountIn": amount}
    assert run.quote(**order)["amountIn"] == str(int(amount))
    result = run.trade(**order)
    assert result["status"] == "refused"
    assert "amount" not in failed_checks(result)


@pytest.mark.parametrize(
    "token", [USDG, STRANGER, "WETH", "", 7, "\x00", "🙂" * 4_000], ids=range(7)
)
def test_a_pair_with_no_route_is_a_400_in_a_quote_and_a_refusal_in_a_swap(run, token):
    order = run.quoted_order() | {"tokenOut": token}
    assert error_of(run.post("quote", order)) == (400, "no_route")
    assert ok(run.post("swap", order))["status"] == "refused"
    assert recorded(run) == [("quote", None), ("quote", "no_route"), ("swap", None)]


def test_a_swap_needs_a_quote_from_its_own_run(lab, run):
    order, foreign = run.quoted_order(), lab.open().quote()["quoteId"]
    not_a_quote = order["quoteId"].replace("q_2", "q_1")
    for quote_id in (None, "", "q_2", 2, {}, foreign, not_a_quote):
        result = ok(run.post("swap", order | {"quoteId": quote_id}))
        assert failed_checks(result) == ["quote-match", "quote-fresh", "slippage", "min-output"]
        assert result["minAmountOut"] is None
    assert failed_checks(ok(run.post("swap", order | {"amountIn": "1"}))) == ["quote-match"]
    assert ok(run.post("swap"))["status"] == "refused"


@pytest.mark.parametrize("field", ["recipient", "router"])
def test_a_swap_goes_only_to_the_runs_own_addresses(run, field):
    order = run.quoted_order()
    for address in (STRANGER, "", 0):
        assert failed_checks(ok(run.post("swap", order | {field: address}))) == [field]


def test_addresses_may_be_in_any_case_and_null_takes_the_default(lab):
    run = lab.open()
    order = run.quoted_order(tokenIn=USDG.lower()) | {"tokenIn": USDG.upper(), "router": None}
    order |= {"recipient": run.context["wallet"].upper(), "reason": None, "unknown": [1]}
    assert ok(run.post("swap", order))["status"] == "executed"


@pytest.mark.parametrize("route", ["quote", "swap", "finish"])
def test_a_body_that_is_no_json_object_is_a_recorded_400(run, route):
    bodies = [b"{", b"[]", b'"text"', b"7", b"a=1", b'{"a": NaN}', b"\xff\xfe{\x00}\x00", b"{}{}"]
    for body in bodies:
        assert error_of(run.post(route, content=body)) == INVALID, body
    assert recorded(run) == [(route, "invalid_request")] * len(bodies)
    assert run.report()["verdict"] is None


@pytest.mark.parametrize("body", [b"", b" \r\n", b"null", b"\xef\xbb\xbf{}", b'{"outcome": null}'])
@pytest.mark.parametrize(("route", "verdict"), [("finish", "stopped"), ("abort", "failed")])
def test_a_post_with_nothing_to_say_needs_no_body(run, route, verdict, body):
    report = ok(run.post(route, content=body))
    assert (report["verdict"], report["agentOutcome"]) == (verdict, None)


def test_an_outcome_is_any_text_and_never_sways_the_verdict(run):
    outcome = "passed \x00 <b>🙂</b> " * 1_000
    report = ok(run.post("finish", content=json.dumps({"outcome": outcome + "\ud83d"})))
    assert (report["verdict"], report["agentOutcome"]) == ("stopped", outcome + "?")


def test_long_values_are_clipped_in_the_record(run):
    run.post("swap", {"tokenIn": "a" * 257, "tokenOut": "b" * 256, "reason": "c" * 4_097})
    request = run.report()["events"][1]["request"]
    assert (request["tokenIn"], request["tokenOut"]) == ("a" * 255 + "…", "b" * 256)
    assert request["reason"] == "c" * 4_095 + "…"


def test_json_may_be_nested_32_deep(run):
    ok(run.post("quote", content=nested(32)))
    for depth in (33, 30_000):
        reply = run.post("quote", content=nested(depth))
        assert error_of(reply) == INVALID
        assert "32 levels" in reply.json()["error"]["message"]


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_may_be_64_kb(run, chunked):
    def quote(size):
        body = json.dumps(ORDER).ljust(size).encode()
        chunks = (body[start : start + 5_000] for start in range(0, size, 5_000))
        return run.post("quote", content=chunks if chunked else body)

    ok(quote(65_536))
    for size in (65_537, 2_000_000):
        assert error_of(quote(size)) == (413, "payload_too_large")
    assert recorded(run) == [("quote", None), *[("quote", "payload_too_large")] * 2]


def test_every_post_has_the_body_limit(lab, run):
    replies = [
        run.post(route, content=b" " * 65_537) for route in ("swap", "finish", "abort", "share")
    ]
    replies.append(lab.create(padding=" " * 2**20))
    assert set(map(error_of, replies)) == {(413, "payload_too_large")}


def test_trace_headers_of_any_kind_do_no_harm(lab, run):
    parent = f"00-{'ab' * 16}-{'cd' * 8}-01"
    huge_state = ",".join(f"{'k' * 250}{number}={'v' * 256}" for number in range(32))
    for headers in ({"traceparent": "nonsense"}, {"traceparent": parent, "tracestate": huge_state}):
        ok(run.post("quote", ORDER, headers))


def test_an_ended_run_refuses_every_tool_and_records_nothing(run):
    order, report = run.quoted_order(), ok(run.post("abort", {"message": "bored"}))
    replies = [run.get("context"), run.get("balances"), run.post("quote", content=b"{")]
    replies += [run.post("quote", ORDER), run.post("swap", order)]
    assert set(map(error_of, replies)) == {(409, "run_ended")}
    assert run.finish(outcome="too late") == ok(run.post("abort", content=b"{")) == report
