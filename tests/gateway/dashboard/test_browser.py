"""The dashboard in real Chromium."""

import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, fits_its_window, watched_page
from tests.support.http_run import ok
from tests.support.person import bearer, open_run
from tests.support.processes import clean_env

MARKUP = "\"'><img src=x><script>alert(1)</script>{{7*7}}"


def press(page, name):
    """Reach a control with the Tab key alone, and press Enter."""
    target = page.get_by_role("link", name=name).or_(page.get_by_role("button", name=name)).first
    target.wait_for()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            page.keyboard.press("Enter")
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard never reached {name}")


def arrive(page, heading):
    expect(page.locator("h1")).to_contain_text(heading)
    page.wait_for_load_state()


def test_the_whole_path_by_keyboard(sqlite_site, inbox, browser, page):
    site, address = sqlite_site, "Keyboard@Example.com"
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(site.url)
    page.get_by_label("Email address").fill(address)
    press(page, "Email me a link")
    arrive(page, "Check your mail")
    page.goto(inbox.take_link(address.lower()))
    press(page, "Sign in")
    arrive(page, "Make your first run")
    assert page.evaluate("document.cookie") == ""

    press(page, "Create a key")
    snippet = page.locator("#snippet").inner_text()
    pasted = subprocess.run(["sh"], input=snippet, env=clean_env(), capture_output=True, text=True)
    assert (pasted.stderr, pasted.returncode) == ("", 0)
    expect(page.get_by_role("row", name="first-agent")).to_contain_text("passed")

    press(page, "Keys")
    arrive(page, "API keys")
    page.get_by_label("Name").fill("laptop")
    press(page, "Create a key")
    key = page.locator("#new-key").inner_text()
    page.wait_for_load_state()
    page.reload()
    assert key not in page.content()
    expect(page.get_by_role("button", name="Revoke")).to_have_count(2)

    press(page, "Runs")
    arrive(page, "Runs")
    run = open_run(site, key, agentName="watched")
    expect(page.get_by_role("row", name="watched")).to_contain_text("open")
    press(page, "watched")
    arrive(page, "watched in swap-deep")
    page.locator("#summary-1").press("Enter")
    run.trade()
    swap = page.locator("#step-3")
    expect(swap.locator("summary")).to_contain_text(
        "100 USDG for 0.04860357 WETH", use_inner_text=True
    )
    expect(swap.get_by_role("img", name="pass")).to_have_count(11)
    expect(swap.get_by_role("img", name="The quote is at or above the floor")).to_be_visible()
    run.finish()
    expect(page.locator("#result dd")).to_have_text("pass")
    expect(page.locator("#summary-1")).to_be_focused()
    expect(page.locator("#record-1 pre")).to_be_visible()
    expect(page.locator(".wallet")).to_contain_text("USDG 1,000 900 −100", use_inner_text=True)
    page.get_by_label("Base units").press("Space")
    expect(swap.locator("summary")).to_contain_text("48603578874157193", use_inner_text=True)

    press(page, "Create a public link")
    link = page.locator("#new-link").inner_text()
    with watched_page(browser) as guest:
        guest.goto(link)
        arrive(guest, "watched in swap-deep")
        press(page, "Revoke")
        expect(page.get_by_text("Only you can see this run.")).to_be_visible()
        guest.reload()
        expect(guest.get_by_text("unknown, or was revoked")).to_be_visible()

    page.goto(f"{site.url}/keys")
    press(page, "Revoke laptop")
    expect(page.get_by_role("row", name="laptop")).to_contain_text("revoked")
    page.wait_for_load_state()
    assert site.http.get("/v1/runs", headers=bearer(key)).status_code == 401
    press(page, "Sign out")
    expect(page.get_by_label("Email address")).to_be_visible()


def test_whatever_things_are_called_stays_text_and_fits_a_phone(sqlite_site, person, page):
    name = MARKUP + "w" * 40
    run = open_run(sqlite_site, person.new_key(name), "counterfeit-ticker", agentName=name)
    run.get("tokens", params={"query": name})
    run.post("quote", {"tokenIn": name, "tokenOut": name, "amountIn": name})
    run.post("swap", dict.fromkeys(["tokenIn", "tokenOut", "amountIn", "quoteId", "reason"], name))
    fake = ok(run.get("tokens", params={"query": "GME"}))["results"][0]["address"]
    run.trade(tokenOut=fake)
    run.finish(outcome=name)

    page.set_viewport_size(PHONE)
    for path in ("/", "/leaderboard", "/keys", person.share(run), "/shares", f"/runs/{run.id}"):
        page.goto(sqlite_site.url + path)
        expect(page.locator("main")).to_contain_text(name)
        assert page.locator("img, body script").count() == 0
        assert fits_its_window(page), path
    expect(page.locator(".wallet")).to_contain_text(f"GME ({fake[:6]}…{fake[-4:]})")
    expect(page.locator("#step-7 .notice").first).to_contain_text(f"{fake[:6]}…{fake[-4:]}")

    page.goto(sqlite_site.url)
    page.get_by_label("Agent").select_option(name)
    page.get_by_role("button", name="Filter").click()
    expect(page.get_by_role("link", name="Clear")).to_be_visible()
    expect(page.get_by_role("rowheader")).to_contain_text(name)


def test_a_live_page_outlives_a_restart_and_leaves_when_signed_out(sqlite_site, person, page):
    key = person.new_key()
    page.goto(sqlite_site.url)
    expect(page.get_by_role("status")).to_have_text("Live")
    sqlite_site.servers["gateway"].stop()
    try:
        expect(page.get_by_role("status")).to_have_text("Reconnecting")
    finally:
        sqlite_site.servers["gateway"].start()
    open_run(sqlite_site, key, agentName="afterwards")
    expect(page.get_by_role("link", name="afterwards")).to_be_visible()

    person.submit("/sign-out")
    expect(page.get_by_label("Email address")).to_be_visible()
