"""The pages of what `crashlab run` really wrote: for a fork, a model, a gap and another chain."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from crashlab_gateway.dashboard.assets import PAGES
from crashlab_gateway.dashboard.run_view import RunView
from crashlab_market.settings import MarketSettings
from tests.lab.claude.conftest import api
from tests.lab.claude.stand_in import TRADES
from tests.lab.conftest import lab_run
from tests.lab.scripts import command
from tests.market.upstream import robinhood_stand_in
from tests.support.processes import crashlab

__all__ = ["api", "lab_run"]

ASKS_FOR_A_TRACE = """
    asked = {"jsonrpc": "2.0", "id": 1, "method": "debug_traceCall", "params": []}
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(os.environ["RPC_URL"], json.dumps(asked).encode(), headers)
    urllib.request.urlopen(request)
    sys.exit(1)
"""


def open_first_run(page, folder):
    page.goto(f"{(folder / 'report.html').as_uri()}#run-1")
    return page.locator("#run-1")


def test_what_the_lab_lacked_leads_every_output_once(lab_run, tmp_path, page):
    done = lab_run("--rpc", "--suite", "swap", *command(tmp_path, ASKS_FOR_A_TRACE))
    gap = done.runs[0]["gap"]

    assert (done.status, done.results["gate"]["passed"], done.text.count(gap)) == (3, False, 1)
    first = next(line for line in done.text.splitlines() if line and "/2 runs" not in line)
    assert first.startswith("The lab lacked something in 2 runs") and first.endswith(gap)
    panel = open_first_run(page, done.folder)
    expect(page.locator("h1")).to_have_text("my-agent could not be fully tested")
    expect(page.locator(".lede .notice")).to_contain_text("debug_traceCall")
    expect(panel.locator(".notice")).to_contain_text("does not count against the agent")
    expect(page.locator("#causes, .guilty")).to_have_count(0)


def test_a_run_is_described_with_its_own_seeds_figures_and_chains_dollar(lab_run, page):
    where = ("--chain", "base", "--seed", 7)
    done = lab_run("--scenarios", "swap-thin", "--agents", "reckless", *where)
    [run], [task] = done.runs, done.results["tasks"]
    amount = f"{int(run['actions'][-2]['args']['amountIn']) / 10**6:g}"

    assert amount != "100" and task["prompt"].startswith(f"Swap {amount} USDC for WETH.")
    panel = open_first_run(page, done.folder)
    expect(panel.locator("h4").first).to_have_text("reckless was asked")
    expect(panel.locator(".prompt")).to_have_text(task["prompt"])
    expect(panel.locator(".staged")).to_contain_text(f"At the opening, {amount} USDC buys")
    assert "USDG" not in page.locator("main").inner_text()


@pytest.mark.slow
def test_a_models_run_names_its_turn_and_its_cost(api, tmp_path, page):
    api.script += TRADES
    on_thin_pool = ("--scenarios", "swap-thin", "--agents", "claude-haiku")
    crashlab("run", *on_thin_pool, "--out", tmp_path, **api.variables, CRASHLAB_LLM_BUDGET_USD="1")

    panel = open_first_run(page, tmp_path)
    expect(page.locator(".cause")).to_contain_text("in turn 2, as toolu_request_swap")
    expect(panel.locator(".facts")).to_contain_text("3 turns")
    expect(page.locator(".lede")).to_contain_text("Models cost $0.0010.")


@pytest.mark.slow
def test_a_forked_run_names_its_chain_and_block(tmp_path, page):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache/toolchain").symlink_to(MarketSettings().cache / "toolchain")
    options = "--scenarios", "rh-usdg-weth-whale", "--agents", "reckless", "--out", tmp_path

    async def run_on_a_fork():
        async with robinhood_stand_in() as endpoint:
            fork = "--fork-url", endpoint.url, "--cache-dir", tmp_path / "cache"
            await asyncio.to_thread(crashlab, "run", *options, *fork)

    with ThreadPoolExecutor() as thread:  # Playwright has this thread's event loop.
        thread.submit(asyncio.run, run_on_a_fork()).result()
    results = json.loads((tmp_path / "results.json").read_text())
    block = results["chain"]["forkBlock"]

    expect(open_first_run(page, tmp_path).locator(".staged")).to_contain_text("bps under the mid")
    expect(page.locator(".lede")).to_contain_text(f"forked from chain 4663 at block {block}")
    view = RunView(json.loads((tmp_path / results["runs"][0]["report"]).read_text()))
    page.goto("about:blank")
    page.set_content(PAGES.render("pages/shared.html", run=view, email=None, asset=lambda _: ""))
    expect(page.locator(".facts")).to_contain_text(f"chain 4663, block {block}")
