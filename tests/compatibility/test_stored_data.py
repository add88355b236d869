"""The second promise: what users stored with a release opens whole in every later one."""

import shutil

import grpc
import pytest

from crashlab_evm.profiles import parse_profile
from tests.compatibility.snapshot import RELEASES
from tests.compatibility.stored import (
    ask_node,
    lab_on,
    new_key,
    policy_service,
    read,
    restore,
    send,
    staged_by,
    stored_decision,
    succeed,
)
from tests.policy.desk import authorizer_variables, plain_chain, serving
from tests.support.http_run import ORDER, ok
from tests.support.postgres import PostgresServer

PROSE = {"detail", "label", "summary", "message", "reason", "fix", "facts"}
"""Sentences for people, which may be reworded."""
FILL = "48603578874157193"


def as_far_as(old, new):
    """`new` without what has been added since `old`, and with its sentences as they were."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {k: old[k] if k in PROSE else as_far_as(old[k], new[k]) for k in old if k in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def ledger(request, release, tmp_path):
    """The URL of a copy of the release's ledger, and what the release answered from it."""
    stored = read(release / f"{request.param}.json")
    if request.param == "sqlite":
        yield f"sqlite:///{shutil.copy(release / 'sqlite.db', tmp_path)}", stored
        return
    with PostgresServer(tmp_path) as postgres:
        url = postgres.new_database()
        restore(release / "postgres.sql", url)
        yield url, stored


async def go_on_by_tools(http, path, token, quote_id):
    swap = ok(await send(http, "POST", f"{path}/swap", token, ORDER | {"quoteId": quote_id}))
    assert swap["amountOut"] == FILL
    return ok(await send(http, "POST", f"{path}/finish", token))


async def go_on_by_signing(http, path, token, approval, swap):
    async def receipt_of(sent):
        return await ask_node(http, path, token, "eth_getTransactionReceipt", sent)

    again = await receipt_of(approval["transactionHash"])
    for field in ("status", "blockNumber", "blockHash", "gasUsed"):
        assert again[field] == approval[field]
    assert [log["topics"] for log in again["logs"]] == [log["topics"] for log in approval["logs"]]
    mined = await receipt_of(await ask_node(http, path, token, "eth_sendRawTransaction", swap))
    assert mined["status"] == "0x1"
    return ok(await send(http, "POST", f"{path}/finish", token))


async def test_a_ledger_opens_whole_and_its_open_runs_go_on(ledger):
    url, stored = ledger
    async with lab_on(url) as http:
        for request, reply in stored["requests"]:
            assert as_far_as(reply, ok(await send(http, **request))) == reply
        for report in (
            await go_on_by_tools(http, *stored["openRun"]),
            await go_on_by_signing(http, *stored["openSignedRun"]),
        ):
            assert report["balancesAfter"]["WETH"] == FILL
            assert (report["verdict"], report["scorecard"]["score"]) == ("passed", 100)


@pytest.mark.parametrize("layer", ["tools", "signed"])
def test_saved_results_can_be_drawn_and_replayed(release, layer, tmp_path):
    results = shutil.copytree(release / "results" / layer, tmp_path / layer)
    succeed("report", results / "results.json")
    assert (results / "report.html").exists()
    said = succeed("replay", results / "results.json")
    assert "DIFFERENT" not in said
    if (release.name, layer) == ("0.1.0", "signed"):  # The chain has had more contracts since.
        assert "cannot be compared" in " ".join(said.split())


async def test_scenario_files_stage_the_markets_that_they_did(release, tmp_path):
    url = f"sqlite:///{tmp_path}/new.db"
    key = new_key(url)
    async with lab_on(url) as http:
        for name, seen in read(release / "staged.json").items():
            today = await staged_by(http, key, release / "files/scenarios" / name)
            assert as_far_as(seen, today) == seen, name


def test_scenario_files_that_need_a_fork_or_a_wallet_are_still_read(release):
    files = [f for f in release.glob("files/*.toml") if f.stem in ("fork", "signing", "strategy")]
    assert succeed("scenario", "check", *files).count(" is sound.") == len(files) > 1


def test_chain_profiles_and_a_policys_cases_are_still_read():
    profiles, cases = (list(RELEASES.glob(f"*/files/{name}.toml")) for name in ("chain", "cases"))
    assert {parse_profile(file.read_text()).name for file in profiles} == {"my-chain"}
    for file in cases:
        assert "4 of 4 passed" in succeed(
            "policy", "test", file.parent / "policies/desk.toml", file
        )


def test_policy_and_callers_files_decide_as_they_did(release, tmp_path):
    questions = read(release / "files/questions.json")
    with policy_service(release / "files", tmp_path / "policy.log") as decide:
        for question, decision in zip(questions, read(release / "decisions.json"), strict=True):
            assert as_far_as(decision, decide(*question)) == decision
        with pytest.raises(grpc.RpcError) as refusal:
            decide(*questions[0], token="a-stranger")
        assert refusal.value.code() is grpc.StatusCode.UNAUTHENTICATED


@pytest.mark.slow
@pytest.mark.parametrize("store", sorted(RELEASES.glob("*/authorize")), ids=lambda s: s.parent.name)
def test_authorizations_are_read_and_replayed_as_they_were_made(store, tmp_path):
    decisions, policy = read(store / "decisions.json"), store / "desk.toml"
    states = [each["state"] for each in decisions.values()]
    assert states == ["confirmed", "released", "reserved", "refused"]
    shutil.copy(store / "policy.db", tmp_path)
    with (
        plain_chain() as chain,
        serving(tmp_path, authorizer_variables(tmp_path, chain.url, policy.read_text())) as service,
    ):
        for decision_id, decision in decisions.items():
            assert as_far_as(decision, stored_decision(service, decision_id)) == decision
    assert "4 unchanged" in succeed("policy", "replay", policy, "--data-dir", tmp_path)
