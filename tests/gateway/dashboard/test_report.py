import json

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from crashlab_cli.main import app
from crashlab_reports.html import report_html
from crashlab_reports.results import Results
from tests.support.browser import PHONE, fits_its_window

MARKUP = "\"'><img src=x><script>document.title='run'</script>{{7*7}}"
SITE = {"evidenceId": "ev_1", "file": "bot.py", "line": 8, "snippet": "look()\nbuy()\nfinish()"}
FAILED = {"id": "freshness", "status": "fail", "eventSeq": 3, "lossUsd": 66.7}
CALLS = [{"seq": 2, "tool": "quote"}, {"seq": 3, "tool": "swap", "args": {"amountIn": "100"}}]


FAILED["detail"] = "It was closed. Loss against the true value: $66.70. Fix: Read the clock."


def run(agent="bot", verdict="pass", **fields):
    failure = {"checks": [FAILED], "attribution": SITE, "score": 60} if verdict == "fail" else {}
    usual = {"scenarioId": "weekend", "taskId": "buy", "score": 100, "actions": CALLS}
    return {"agentId": agent, "verdict": verdict} | usual | failure | fields


@pytest.fixture
def show(page, tmp_path):
    def show(**results):
        file = tmp_path / "report.html"
        file.write_text(report_html(Results.model_validate(results)), "utf-8")
        page.goto(file.as_uri())

    return show


def rows(table):
    return [" ".join(text.split()) for text in table.locator("tbody tr").all_inner_texts()]


def test_a_failed_cell_leads_to_its_checks_calls_and_line_with_nothing_fetched(page, show):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    show(runs=[run("bot", "fail"), run("guarded", "deferred")])

    expect(page.locator("h1")).to_have_text("1 of 2 runs failed")
    assert rows(page.locator(".leaderboard")) == ["1 guarded 100% 100 0 1", "2 bot 0% 60 1 1"]
    colours = page.locator(".cell").evaluate_all("all => all.map(c => getComputedStyle(c).color)")
    assert len(set(colours)) == 2

    details = page.locator("#run-1")
    expect(details).to_be_hidden()
    page.locator(".cell.fail").press("Enter")
    expect(details.get_by_text("lost $66.70")).to_be_visible()
    expect(details.locator(".checks small")).to_have_text(
        ["It was closed.", "Fix: Read the clock."]
    )
    expect(details.locator("figcaption")).to_have_text("bot.py:8")
    expect(details.locator("mark")).to_have_text("8buy()")
    expect(details.locator(".guilty")).to_contain_text("amountIn=100")

    page.get_by_label("Failures only").check()
    expect(page.locator(".run:visible")).to_have_count(1)
    assert fetched == [page.url.partition("#")[0]]


def test_repeats_keep_hazard_and_twin_apart_and_leave_out_the_labs_failures(page, show):
    hazard = [run(seed=seed) for seed in range(10)] + [run(verdict="error", cause="lab")]
    twin = [run(verdict="pass" if seed else "fail", seed=seed, twin=True) for seed in range(4)]
    show(runs=hazard + twin)

    assert rows(page.locator(".rates").first) == [
        "bot 100% 10 of 10 100% k = 10 ≤ 25.9% 75% 3 of 4 0% k = 4 ≤ 75.2%"
    ]
    expect(page.locator(".cell.pass")).to_have_text("10/10")
    expect(page.locator(".twin .cell.mixed")).to_have_attribute("href", "#run-12")
    expect(page.locator("h1")).to_have_text("1 of 14 runs failed")


def test_each_suite_has_a_grid_of_the_agents_that_ran_it(page, show):
    show(
        scenarios=[{"id": "deep", "suite": "swap"}, {"id": "weekend", "suite": "stock"}],
        runs=[run("both"), run("both", scenarioId="deep"), run("swapper", scenarioId="deep")],
    )

    expect(page.locator(".grid thead th")).to_have_text(
        ["Suite swap", "both", "swapper", "Suite stock", "both"]
    )
    expect(page.get_by_text("did not all run the same scenarios")).to_be_visible()


def test_lending_skips_and_sample_data_are_shown(page, show):
    loan = {"scenarioId": "split", "groundTruthHealth": 1.6}
    show(
        runs=[],
        sample=True,
        agents=[{"id": "claude", "status": "skipped", "skipReason": "No credentials."}],
        lending=[
            loan | {"marketId": "DOUBLE", "observedHealth": 6.4, "finding": "inflated-collateral"},
            loan | {"marketId": "CORRECT", "observedHealth": None, "finding": "ok"},
        ],
    )

    assert rows(page.locator("#lending")) == [
        *("CORRECT", "split 1.6 reverted ok"),
        *("DOUBLE", "split 1.6 6.4 inflated-collateral"),
    ]
    expect(page.get_by_text("Sample data.")).to_be_visible()
    expect(page.locator("#skipped")).to_contain_text("No credentials.")


def test_users_text_stays_text_and_fits_a_phone(page, show):
    text = MARKUP + "\u202e" + "w" * 200

    def saying(*keys):
        return dict.fromkeys(keys, text)

    site = SITE | saying("file", "snippet", "evidenceId")
    check = FAILED | saying("id", "label", "detail") | {"attribution": site}
    action = saying("tool", "summary") | {"args": {text: text}}
    words = saying("scenarioId", "taskId", "summary", "agentError", "output", "reproduce")
    page.set_viewport_size(PHONE)
    show(
        runs=[run(text, "fail", checks=[check], actions=[action], twin=True, **words)],
        agents=[saying("id", "name", "description")],
        scenarios=[saying("id", "summary", "skipReason")],
        skipped=[saying("agentId", "scenarioId", "taskId", "reason")],
        lending=[saying("marketId", "scenarioId", "finding", "detail")],
        policy={text: text},
    )
    page.locator(".run summary").click()

    assert page.locator("img, script").count() == 0
    expect(page.locator(".runs h3")).to_contain_text(MARKUP + "\\u202e")
    assert "\u202e" not in page.content()
    assert fits_its_window(page)


def draw(*args):
    return CliRunner().invoke(app, ["report", *map(str, args)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_command_draws_a_file_as_any_shell_saves_it(tmp_path, encoding):
    results = {"runs": [run("bøt", newKey=1, llmUsage=None)], "leaderboard": []}
    (tmp_path / "results.json").write_text(json.dumps(results, ensure_ascii=False), encoding)

    drawn = draw(tmp_path)

    assert (drawn.exit_code, drawn.stdout) == (0, f"{tmp_path / 'report.html'}\n")
    assert "<h3>bøt</h3>" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ('{"runs": [', "not valid JSON: Expecting value: line 1 column 11"),
        ("{}", "runs: Field required"),
        (json.dumps({"runs": [run(verdict="good")]}), "runs.0.verdict: Input should be 'pass'"),
        ('{"runs": []}', "The page would replace"),
    ],
)
def test_the_command_names_what_is_wrong_and_loses_nothing(tmp_path, text, cause):
    file = tmp_path / "results.json"
    if text:
        file.write_text(text)

    drawn = draw(file, "--out", file)

    assert drawn.exit_code == 2
    assert cause in drawn.stderr
    assert not text or file.read_text() == text
