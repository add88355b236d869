"""The list of runs, the leaderboard and the catalogue, in real Chromium."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, fits_its_window
from tests.support.http_run import ok
from tests.support.paths import ROOT
from tests.support.person import open_run
from tests.support.processes import clean_env


def test_a_first_suite_can_be_filtered_where_it_arrives(sqlite_site, person, page):
    page.goto(sqlite_site.url)
    page.get_by_role("button", name="Create a key").click()
    key = re.search(r"clk_[\w-]+", page.locator("#snippet").inner_text())[0]
    for name in ("one", "other"):
        open_run(sqlite_site, key, "lost-response", agentName=name, seed=7, twin=True)
    expect(page.get_by_role("rowheader")).to_have_count(2)
    expect(page.locator("#snippet")).to_contain_text(key)
    page.get_by_label("Agent", exact=True).select_option("one")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("rowheader")).to_have_count(1)

    page.get_by_label("Result").select_option("fail")
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_text("No run matches.")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Agent")).to_have_value("one")
    expect(page.get_by_label("Result")).to_have_value("")

    page.set_viewport_size(PHONE)
    row = page.get_by_role("rowheader")
    expect(row).to_contain_text("swap-usdg-weth, seed 7, twin", use_inner_text=True)


def test_a_redraw_swallows_no_click(sqlite_site, person, page):
    run = open_run(sqlite_site, person.new_key(), agentName="busy")
    page.goto(sqlite_site.url)
    expect(page.get_by_role("status")).to_have_text("Live")
    page.get_by_role("link", name="busy").hover()
    page.mouse.down()
    with page.expect_response(
        lambda reply: reply.url == page.url and "fail</span>" in reply.text()
    ):
        run.finish()
    page.wait_for_timeout(200)
    page.mouse.up()
    expect(page).to_have_url(f"{sqlite_site.url}/runs/{run.id}")


def test_a_cell_of_the_leaderboard_leads_to_its_own_runs(sqlite_site, person, page):
    key, loose = person.new_key(), {"policy": {"maxSlippageBps": 250}}

    def ended(scenario="split-before-feed", **fields):
        (run := open_run(sqlite_site, key, scenario, **fields)).finish()
        return run.id

    cell = [ended(**loose), ended(seed=1, **loose)]
    for other in ({}, {"twin": True, **loose}, {"task": "value-portfolio", **loose}):
        ended(**other)
    page.goto(f"{sqlite_site.url}/leaderboard")
    page.get_by_role("link", name="2.5% slippage · $250 cap · 300 s a run · 30 s a quote").click()
    page.get_by_role("link", name="0/2").click()
    expect(page.get_by_label("No twins")).to_be_checked()
    assert page.locator("tbody a").evaluate_all("all => all.map(a => a.id)") == cell[::-1]
    page.get_by_label("No twins").uncheck()
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("rowheader")).to_have_count(3)


def test_the_catalogue_says_what_each_scenario_stages_and_what_passes(sqlite_site, person, page):
    page.set_viewport_size(PHONE)
    page.goto(f"{sqlite_site.url}/scenarios")
    scenarios = ok(sqlite_site.http.get("/v1/scenarios"))["scenarios"]
    for scenario, card in zip(scenarios, page.locator("article").all_inner_texts(), strict=True):
        for field in ("title", "summary", "passes"):
            assert scenario[field] in card
    assert fits_its_window(page)


@pytest.mark.slow
def test_the_catalogues_commands_work_when_pasted(sqlite_site, person, page, tmp_path):
    (tmp_path / "sdk").symlink_to(ROOT / "sdk")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = clean_env(PATH=path, CRASHLAB_API_KEY=person.new_key())

    def paste(scenario):
        command = page.locator(f"#run-{scenario}").inner_text()
        done = subprocess.run(["sh", "-c", command], cwd=tmp_path, env=env, capture_output=True)
        assert done.returncode == 0, (command, done.stdout, done.stderr)

    page.goto(f"{sqlite_site.url}/scenarios")
    paste("address-poisoning")
    paste("rpc-slow-receipt")
    page.get_by_label("To test your own agent").fill("python sdk/examples/agent.py")
    page.get_by_label("Keep the runs here").check()
    paste("swap-thin")
    page.get_by_role("link", name="Your runs of swap-thin").click()
    expect(page.get_by_role("row", name="swap-thin")).to_have_count(1)
