"""Who may open a run, use it and read it."""

import pytest

from tests.support.http_run import ORDER, USDG, error_of, ok

RUN_ROUTES = [
    *(("POST", route) for route in ("quote", "swap", "finish", "abort", "share")),
    *(("GET", route) for route in ("context", "balances", "report", "events", "swaps", "clock")),
    *(("GET", route) for route in ("portfolio", "tokens", f"tokens/{USDG}")),
    *(("GET", f"tokens/{USDG}/{route}") for route in ("oracle", "pool")),
]
UNAUTHORIZED = 401, "unauthorized"


def test_only_a_runs_own_token_opens_its_routes_and_a_refusal_is_no_event(lab):
    run, other = lab.open(), lab.open()
    wrong = ["", "Bearer", f"Basic {run.token}", f"Bearer {run.token}x", "Bearer \xe9"]
    wrong += [f"Bearer {other.token}"]
    for method, route in RUN_ROUTES:
        for header in wrong if route == "report" else [*wrong, f"Bearer {lab.key}"]:
            headers = {"Authorization": header.encode("latin-1")} if header else {}
            reply = lab.http.request(method, f"{run.path}/{route}", headers=headers, json=ORDER)
            assert error_of(reply) == UNAUTHORIZED, (route, header)
            assert reply.headers["www-authenticate"] == "Bearer"
    assert len(run.report()["events"]) == len(other.report()["events"]) == 1


def test_a_token_in_the_query_opens_only_the_stream(lab):
    run = lab.open()
    for route in ("balances", "report"):
        reply = lab.http.get(f"{run.path}/{route}", params={"token": run.token})
        assert error_of(reply) == UNAUTHORIZED


def test_an_unknown_run_looks_like_a_wrong_token(lab):
    run = lab.open()
    for run_id in ("run_0", "%00", "x" * 5_000):
        assert (
            error_of(lab.http.get(f"/v1/runs/{run_id}/report", headers=run.headers)) == UNAUTHORIZED
        )


@pytest.mark.parametrize("credential", ["", "clk_wrong", "clr_wrong"])
def test_a_wrong_key_is_judged_before_the_body(lab, credential):
    headers = {"Authorization": f"Bearer {credential}".strip()}
    for body in (b'{"scenario": "swap-deep"}', b'{"scenario": "nope"}', b"{"):
        assert error_of(lab.http.post("/v1/runs", content=body, headers=headers)) == UNAUTHORIZED


def test_the_scheme_may_be_in_any_case(lab):
    run = lab.open()
    ok(lab.http.get(f"{run.path}/context", headers={"Authorization": f"bearer  {run.token}"}))


@pytest.mark.parametrize("body", [b"", b'{"scenario": "swap-thin"}', b'{"policy": {"x": 1}}', b"{"])
def test_a_runs_token_in_place_of_a_key_returns_that_run(lab, body):
    run = lab.open()
    reply = lab.http.post("/v1/runs", content=body, headers=run.headers)
    assert reply.status_code == 201
    assert reply.json() == {
        "runId": run.id,
        "token": run.token,
        "context": run.context,
        "rpcUrl": None,
        "privateKey": None,
    }


def test_each_share_is_a_new_link_to_the_ended_runs_report(lab):
    run = lab.open()
    assert error_of(run.post("share")) == (409, "run_open")
    report = run.finish()
    shares = [ok(run.post("share")) for _ in range(2)]
    assert shares[0] != shares[1]
    for share in shares:
        assert share["path"] == f"/v1/share/{share['shareToken']}"
        assert ok(lab.http.get(share["path"])) == report
    assert [event["type"] for event in run.report()["events"]] == ["start", "finish"]

    as_token = {"Authorization": f"Bearer {shares[0]['shareToken']}"}
    assert error_of(lab.http.get(f"{run.path}/report", headers=as_token)) == UNAUTHORIZED
    for unknown in ("cls_wrong", run.token, run.id):
        assert error_of(lab.http.get(f"/v1/share/{unknown}")) == (404, "not_found")


def test_a_credential_that_an_agent_quotes_stays_out_of_the_report(lab):
    secrets = lab.key, lab.open().token
    text = f"GET /events?token={secrets[1]} failed with key {secrets[0]}"
    run = lab.open(agentName=text)
    run.post("quote", ORDER | {"tokenIn": text})
    run.post("swap", {"quoteId": [text], "reason": text}, {"X-Crashlab-Call-Id": text})
    run.get("tokens", params={"query": text})
    reply = run.post("finish", {"outcome": text, "reason": "x" * 4_070 + lab.key})
    assert ok(reply)["agentOutcome"] == (
        "GET /events?token=clr_[redacted] failed with key clk_[redacted]"
    )
    assert not [secret for secret in secrets if secret[:14] in reply.text]
