"""Forms under real use: a double click, a stale tab, a second account, a mail outage."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from crashlab_runs.store.logins import MAX_LIVE_LINKS
from tests.support.daemon import free_port
from tests.support.deployment import deployment
from tests.support.http_run import error_of, ok
from tests.support.mail import mail_server
from tests.support.person import Person, bearer, open_run
from tests.support.processes import eventually


def sent_twice_at_once(person, action, **fields):
    """Each with the cookies from before, since a browser drops the reply to the first."""
    fields["csrf"], cookies = person.csrf(), dict(person.http.cookies)
    url = person.http.base_url.join(action)
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda _: httpx.post(url, data=fields, cookies=cookies), range(2)))


def test_a_form_that_is_sent_twice_acts_once_and_answers_alike(site, inbox, newcomer):
    person = newcomer(site)
    first, second = sent_twice_at_once(person, person.ask_for_link(inbox))
    assert first.cookies["crashlab_login"] == second.cookies["crashlab_login"]
    person.http.cookies.update(second.cookies)

    replies = sent_twice_at_once(person, "/keys", name="laptop", nonce="one")
    [key] = {re.search(r"clk_[\w-]+", reply.text)[0] for reply in replies}
    (run := open_run(site, key)).finish()
    replies = sent_twice_at_once(person, f"/runs/{run.id}/shares", nonce="two")
    [link] = {re.search(r"/v1/share/[\w-]+", reply.text)[0] for reply in replies}
    assert ok(site.http.get(link))["runId"] == run.id
    assert [len(person.find(path, "/revoke")) for path in ("/keys", "/shares")] == [1, 1]


def click_twice(page, name):
    """The second click comes after the server has acted, and before its reply is shown."""
    button = page.get_by_role("button", name=name)
    action, fields = button.evaluate("b => [b.form.action, [...new FormData(b.form)]]")
    cookies = {cookie["name"]: cookie["value"] for cookie in page.context.cookies()}
    assert httpx.post(action, data=dict(fields), cookies=cookies).status_code in (200, 303)
    button.click()


def sign_in(page, link):
    page.goto(link)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    page.wait_for_load_state()


def test_double_clicks_from_a_bookmark_to_a_public_link(sqlite_site, inbox, newcomer, page):
    site, email = sqlite_site, newcomer(sqlite_site).email
    page.goto(bookmark := f"{site.url}/?agentName=my+bot%2F1&status=fail")
    page.get_by_label("Email address").fill(email)
    page.get_by_role("button", name="Email me a link").click()
    page.goto(inbox.take_link(email))
    click_twice(page, "Sign in")
    expect(page).to_have_url(bookmark)

    click_twice(page, "Create a key")
    key = re.search(r"clk_[\w-]+", page.locator("#snippet").inner_text())[0]
    page.goto(site.url)
    expect(page.locator("main")).to_contain_text("You have a key")
    (run := open_run(site, key)).finish()
    page.goto(f"{site.url}/runs/{run.id}")
    click_twice(page, "Create a public link")
    expect(page.locator("#new-link")).to_be_visible()
    for path in ("/keys", "/shares"):
        page.goto(site.url + path)
        expect(page.get_by_role("button", name="Revoke")).to_have_count(1)


def test_other_tabs_follow_a_new_login(sqlite_site, inbox, newcomer, person, page):
    url, other = sqlite_site.url, newcomer(sqlite_site)
    page.goto(f"{url}/keys")
    before = page.locator("[name=csrf]").last.input_value()
    tab = page.context.new_page()
    sign_in(tab, url + person.ask_for_link(inbox))
    expect(page.locator("[name=csrf]").last).not_to_have_value(before)
    page.get_by_label("Name").fill("from a stale tab")
    page.get_by_role("button", name="Create a key").click()
    open_run(sqlite_site, page.locator("#new-key").inner_text(), agentName="the-first-ones")

    page.goto(url)
    expect(page.get_by_role("link", name="the-first-ones")).to_be_visible()
    sign_in(tab, url + other.ask_for_link(inbox))
    expect(page.locator("#viewer")).to_have_text(other.email)
    expect(page.locator("main")).not_to_contain_text("the-first-ones")


def test_a_stale_form_does_nothing_and_says_why(sqlite_site, inbox, newcomer):
    person = newcomer(sqlite_site).sign_in(inbox)
    stale, unused_link = person.csrf(), person.ask_for_link(inbox)
    person.submit("/sign-out")
    assert person.submit("/keys", csrf=stale).headers["location"] == "/sign-in"
    assert person.submit(unused_link).status_code == 404

    reply = person.sign_in(inbox).submit("/keys", csrf=stale)
    assert "signed in or out since" in reply.text and "another site" not in reply.text
    assert person.find("/keys", "/revoke") == []


def test_revoking_a_key_ends_what_it_opened_and_nothing_else(site, inbox, newcomer):
    person = newcomer(site).sign_in(inbox)
    leaked = person.new_key()
    [revoke] = person.find("/keys", r"/keys/\w+/revoke")
    kept = person.new_key()
    going, ended, bystander = (open_run(site, key) for key in (leaked, leaked, kept))
    order = going.quoted_order()
    ended.finish()

    person.submit(revoke)
    for reply in (going.post("swap", order), going.post("finish"), ended.post("share")):
        assert error_of(reply) == (401, "unauthorized")

    eventually(lambda: going.id in person.read("/", status="error"))
    assert "revoked" in ok(site.http.get(f"{going.path}/report", headers=bearer(kept)))["summary"]
    assert bystander.trade()["status"] == "executed"


@pytest.mark.slow
def test_a_mail_outage_is_told_and_uses_up_no_links(tmp_path, page):
    port, address = free_port(), "a@example.com"
    with deployment(tmp_path, CRASHLAB_SMTP_URL=f"smtp://127.0.0.1:{port}") as site:
        page.goto(site.url)
        page.get_by_label("Email address").fill(address)
        page.get_by_role("button", name="Email me a link").click()
        expect(page.locator("#problem")).to_contain_text("cannot send mail")

        person, gateway = Person(site.url), site.servers["gateway"]
        with mail_server(port) as inbox:
            inbox.answer = "451 Try again later"
            for failed in range(2, MAX_LIVE_LINKS + 3):
                assert person.submit("/sign-in", email=address).status_code == 200
                eventually(lambda failed=failed: len(gateway.lines("mail_failed")) == failed)
            inbox.answer = "250 OK"
            page.get_by_role("button", name="Email me a link").click()
            sign_in(page, inbox.take_link(address))

            replies = [person.submit("/sign-in", email=address) for _ in range(MAX_LIVE_LINKS + 1)]
            assert (replies[-1].status_code, "No link was sent" in replies[-1].text) == (429, True)
