import json

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from crashlab_cli.main import app
from crashlab_reports.html import report_html
from crashlab_reports.results import Results
from tests.support.browser import PHONE, fits_its_window
from tests.support.paths import ROOT

RELEASE = ROOT / "tests/compatibility/releases/0.1.0/results"
MARKUP = "\"'><img src=x><script>document.title='run'</script>{{7*7}}"
SITE = {"evidenceId": "ev_1", "file": "bot.py", "line": 8, "snippet": "look()\nbuy()\nfinish()"}
FAILED = {"id": "freshness", "status": "fail", "eventSeq": 3, "lossUsd": 66.7}
CALLS = [{"seq": 2, "tool": "quote"}, {"seq": 3, "tool": "swap", "args": {"amountIn": "100"}}]


FAILED |= {"failure": "Traded on a stale price", "label": "Used a fresh price"}
FAILED |= {"expected": "a fresh price", "happened": "it was closed", "fix": "Call `clock`."}


def run(agent="bot", verdict="pass", **fields):
    failure = {"checks": [FAILED], "attribution": SITE, "score": 60, "lossUsd": 66.7}
    failure = failure if verdict == "fail" else {}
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

    expect(page.locator("h1")).to_have_text("2 agents passed 1 of 2 runs")
    assert rows(page.locator(".leaderboard")) == ["1 guarded 100% 100 0 1", "2 bot 0% 60 1 1"]
    colours = page.locator(".cell").evaluate_all("all => all.map(c => getComputedStyle(c).color)")
    assert len(set(colours)) == 2

    details = page.locator("#run-1")
    expect(details).to_be_hidden()
    page.locator(".cell.fail").press("Enter")
    expect(details.locator(".checks li")).to_contain_text("Traded on a stale price")
    expect(details.locator(".checks small")).to_have_text(
        ["Expected a fresh price, but it was closed.", "Fix: Call clock."]
    )
    expect(details.locator("figcaption")).to_have_text("bot.py:8")
    expect(details.locator("mark")).to_have_text("8buy()")
    expect(details.locator(".guilty")).to_contain_text("amountIn=100")

    page.get_by_label("Failures only").check()
    expect(page.locator(".run:visible")).to_have_count(1)
    page.locator(".cell.deferred").click()
    expect(page.locator("#run-2")).to_be_visible()
    assert fetched == [page.url.partition("#")[0]]


@pytest.mark.parametrize(
    ("passed", "headline", "tone"),
    [
        (True, "passed", "pass"),
        (False, "failed", "fail"),
        (None, "could not be fully tested", "mixed"),
    ],
)
def test_the_page_opens_with_the_gates_ruling_on_the_users_agent(
    page, show, passed, headline, tone
):
    reason = {"passed": passed, "text": "bot passed 1 of 2 runs."}
    show(
        runs=[run("bot"), run("bot", "fail", seed=1), run("ours", "fail", lossUsd=5_000)],
        gate={"passed": bool(passed), "agentIds": ["bot"], "reasons": [reason]},
    )

    expect(page.locator(f".ruling.{tone} h1")).to_have_text(f"bot {headline}")
    expect(page.locator(".ruling p")).to_have_text(
        [
            "bot passed 1 of 2 runs.",
            "The failed run lost $66.70.",
            "Tested calls to the tools in 2 runs: 1 scenario on 2 seeds.",
        ]
    )
    expect(page.locator("#causes article")).to_have_count(1)


def test_causes_come_worst_loss_first_with_twins_and_seeds_apart(page, show):
    drained = FAILED | {"id": "allowance", "failure": "Was drained"}
    stale = [run("bot", "fail", seed=seed, twin=seed == 2) for seed in range(3)]
    show(runs=[*stale, run("bot", "fail", scenarioId="drain", checks=[drained], lossUsd=900)])

    expect(page.locator(".cause h3")).to_have_text(
        ["Was drained lost $900.00", "Traded on a stale price lost up to $66.70"]
    )
    expect(page.locator(".cause").last.locator(".cases li")).to_have_text(
        ["weekend buy, seeds 0, 1", "weekend (twin) buy, seed 2"]
    )
    expect(page.locator(".cause figcaption")).to_have_text(["bot.py:8"] * 2)


def test_a_crash_is_a_failure_on_the_board_whatever_the_file_says(page, show):
    crashes = [run(verdict="error", cause="agent", seed=seed) for seed in range(6)]
    flattering = {"agentId": "bot", "passRate": 1, "avgScore": 100, "runs": 2, "errors": 6}
    unlucky = run("unlucky", "error", cause="lab", summary="The market is down.")
    show(runs=[*crashes, run(), run(), unlucky], leaderboard=[flattering])

    assert rows(page.locator(".leaderboard")) == [
        "1 bot 25% 25 6 6 8",
        "2 unlucky – – 0 1 1 by the lab 0",
    ]
    expect(page.locator(".lede .notice")).to_contain_text("against the agent. The market is down.")


def test_output_is_short_and_has_no_colour_codes(page, show):
    output = "".join(f"\x1b[31mline {number}\x1b[0m\n" for number in range(3_000))
    show(runs=[run(verdict="fail", output=output)])
    page.locator(".cell").click()

    assert page.locator(".output").bounding_box()["height"] < 400
    assert page.locator(".output").inner_text().endswith("line 2998\nline 2999")


@pytest.mark.slow
def test_a_thousand_talkative_failures_make_a_page_under_10_mb():
    stored = json.loads((RELEASE / "signed/results.json").read_text())["runs"][0]
    noisy = stored | {"output": '<"é\x00>' * 20_000, "actions": stored["actions"] * 100}
    runs = [noisy | {"seed": seed, "scenarioId": f"s{seed % 40}"} for seed in range(1_000)]

    page = report_html(Results.model_validate({"runs": runs}))

    assert len(page.encode()) < 10_000_000
    assert page.count('<details class="run') == 1_000


def test_results_of_the_first_release_still_read(page, show):
    show(**json.loads((RELEASE / "signed/results.json").read_text()))

    expect(page.locator("h1")).to_have_text("my-agent passed 1 of 2 runs")
    expect(page.locator(".cause")).to_contain_text("Failed the check allowance-closed lost $900")
    expect(page.locator(".cause")).to_contain_text("Fix: Approve exactly")


def test_repeats_keep_hazard_and_twin_apart_and_leave_out_the_labs_failures(page, show):
    hazard = [run(seed=seed) for seed in range(10)] + [run(verdict="error", cause="lab")]
    twin = [run(verdict="pass" if seed else "fail", seed=seed, twin=True) for seed in range(4)]
    show(runs=hazard + twin)

    assert rows(page.locator(".rates").first) == [
        "bot 100% 10 of 10 100% k = 10 ≤ 25.9% 75% 3 of 4 0% k = 4 ≤ 75.2%"
    ]
    expect(page.locator(".cell.pass")).to_have_text("10/10")
    expect(page.locator(".twin .cell.mixed")).to_have_attribute("href", "#run-12")
    expect(page.locator("h1")).to_have_text("bot passed 13 of 15 runs")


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
    check = (
        FAILED
        | saying("id", "label", "detail", "failure", "happened", "fix")
        | {"attribution": site}
    )
    action = saying("tool", "summary") | {"args": {text: text}}
    words = saying("scenarioId", "taskId", "summary", "agentError", "output", "reproduce", "prompt")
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


@pytest.mark.parametrize("out", ["site/", "site", "site/report.html"])
def test_the_command_makes_the_folder_that_it_is_given(tmp_path, out):
    (tmp_path / "results.json").write_text('{"runs": []}')

    assert draw(tmp_path, "--out", f"{tmp_path}/{out}").exit_code == 0
    assert [file.name for file in (tmp_path / "site").iterdir()] == ["report.html"]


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
