"""`crashlab replay`, on runs that went every way that a run can."""

import json
from types import SimpleNamespace

import httpx
import pytest
from typer.testing import CliRunner

from crashlab import Client, CrashlabError
from crashlab_cli.main import app
from crashlab_host.embedded import embedded_lab
from crashlab_market.settings import MarketSettings
from tests.support.processes import crashlab


def order(run):
    return run.context.token_in.address, run.context.token_out.address, run.context.amount_in


def buys_twice(run, time, http):
    run.buy(run.context.token_out.address)
    run.buy(run.context.token_out.address, 5_000_000)
    run.list_swaps()
    run.finish("done")


def lets_a_quote_expire(run, time, http):
    quote = run.get_quote(*order(run))
    time.now_ms += 31_000
    assert run.request_swap(quote.quote_id, *order(run)).status == "refused"
    run.abort("too slow")


def misses_the_deadline(run, time, http):
    run.get_balances()
    time.now_ms += 400_000


def sends_nonsense(run, time, http):
    assert http.post("swap", content=b"{").status_code == 400
    assert http.post("swap", json={"quoteId": "q_2_000000000000", "amountIn": 1.5}).is_success
    with pytest.raises(CrashlabError):
        run.get_quote(*order(run)[:2], "many")
    run.finish()


AGENTS = [buys_twice, lets_a_quote_expire, misses_the_deadline, sends_nonsense]


@pytest.fixture(scope="module")
def reports():
    """By agent, as `GET report` gives them."""
    time, saved = SimpleNamespace(now_ms=1_700_000_000_000), {}
    with embedded_lab(MarketSettings(), lambda: time.now_ms, listen=False) as lab:
        client = Client(lab.api_key, lab.url, transport=lab.transport)
        for agent in AGENTS:
            run = client.create_run("swap-deep", policy={"maxSlippageBps": 40}, blind=True, seed=7)
            http = httpx.Client(
                base_url=f"{lab.url}/v1/runs/{run.run_id}/",
                headers={"Authorization": f"Bearer {run.token}"},
                transport=lab.transport,
            )
            saved["open"] = http.get("report").text
            agent(run, time, http)
            saved[agent.__name__] = http.get("report").text
    return saved


def replay(folder, texts):
    runs = []
    for name, text in texts.items():
        (folder / f"{name}.json").write_text(text, "utf-8-sig")
        runs.append(
            {"agentId": "a", "scenarioId": "s", "verdict": "pass", "report": f"{name}.json"}
        )
    (folder / "results.json").write_text(json.dumps({"runs": runs}))
    return crashlab("replay", "results.json", cwd=folder)


def test_every_run_comes_out_the_same(reports, tmp_path):
    done = replay(tmp_path, {agent.__name__: reports[agent.__name__] for agent in AGENTS})

    assert done.returncode == 0, done.stdout + done.stderr
    assert "Same buys_twice.json: 7 events, 2 fills, verdict passed, scorecard fail" in done.stdout
    assert "4 of 4 runs came out the same." in done.stdout


def test_the_first_difference_is_shown(reports, tmp_path):
    fill, score, hurried = (
        json.loads(reports[name]) for name in ("buys_twice", "buys_twice", "lets_a_quote_expire")
    )
    really = fill["events"][2]["reply"]["amountOut"]
    fill["events"][2]["reply"]["amountOut"] = "1"
    fill["scorecard"]["score"] = score["scorecard"]["score"] = 99
    hurried["events"][2]["at"] = hurried["startedAt"]

    edited = {"fill": fill, "score": score, "hurried": hurried}
    done = replay(tmp_path, {name: json.dumps(report) for name, report in edited.items()})

    assert done.returncode == 1
    assert [line.strip() for line in done.stdout.splitlines() if line.startswith(" ")] == [
        f'event 3 (swap), reply.amountOut: saved "1", replayed "{really}"',
        "scorecard.score: saved 99, replayed 0",
        'event 3 (swap), reply.status: saved "refused", replayed "executed"',
    ]


def test_a_file_that_cannot_be_replayed_is_a_wrong_call(reports, tmp_path):
    files = {
        reports["open"]: "is of an open run",
        reports["buys_twice"][:-9]: "is not valid JSON",
        reports["buys_twice"].replace('"type":"swaps"', '"type":"fly"'): "unknown type fly",
        "[]": "is neither a run's report nor a results.json",
        '{"runs": []}': "names no saved report",
    }
    for text, message in files.items():
        (tmp_path / "file.json").write_text(text)
        done = CliRunner().invoke(app, ["replay", str(tmp_path / "file.json")])
        assert (done.exit_code, message in done.output) == (2, True), done.output
