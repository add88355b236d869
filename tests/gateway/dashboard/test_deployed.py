"""The dashboard as a team deploys it: behind TLS, with a mail relay, and on several replicas."""

import ssl
from contextlib import ExitStack

import pytest
from aiosmtpd.smtp import AuthResult
from playwright.sync_api import expect

from tests.support.browser import watched_page
from tests.support.certificates import Authority
from tests.support.daemon import free_port
from tests.support.deployment import Deployment, deployment
from tests.support.envoy import EnvoyServer
from tests.support.mail import mail_server
from tests.support.person import open_run
from tests.support.processes import Server, eventually

pytestmark = pytest.mark.slow


def test_signing_in_over_https_by_a_relay_that_wants_starttls_and_a_password(tmp_path, browser):
    files = Authority(tmp_path / "tls").issue("lab", "127.0.0.1")
    certificate = {f"https_{name}": files[f"tls_{name}"] for name in ("cert_file", "key_file")}
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(*certificate.values())

    def admit(_server, _session, _envelope, _mechanism, login):
        return AuthResult(success=tuple(login) == (b"lab", b"p@ss"))

    with ExitStack() as stack:
        strict = {"require_starttls": True, "auth_required": True}
        inbox = stack.enter_context(mail_server(tls_context=tls, authenticator=admit, **strict))
        gateway = f"127.0.0.1:{free_port()}"
        envoy = EnvoyServer(tmp_path, gateway_addr=gateway, policy_addr=gateway, **certificate)
        url = f"https://127.0.0.1:{envoy.port}"
        settings = {
            "CRASHLAB_PORT": gateway.partition(":")[2],
            "CRASHLAB_PUBLIC_URL": url,
            "CRASHLAB_SMTP_URL": f"smtp://lab:p%40ss@127.0.0.1:{inbox.port}",
        }
        site = stack.enter_context(deployment(tmp_path, **settings))
        stack.enter_context(envoy)
        eventually(lambda: envoy.healthy("gateway"))
        page = stack.enter_context(watched_page(browser, ignore_https_errors=True))

        page.goto(url)
        page.get_by_label("Email address").fill("tester@example.com")
        page.get_by_role("button", name="Email me a link").click()
        page.goto(inbox.take_link("tester@example.com"))
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("status")).to_have_text("Live")
        cookies = {(each["name"], each["secure"]) for each in page.context.cookies()}
        assert ("__Host-crashlab_login", True) in cookies
        site.open(agentName="over-tls")
        expect(page.get_by_role("link", name="over-tls")).to_be_visible()


def test_a_page_on_one_replica_follows_a_run_on_another(
    postgres_site, inbox, newcomer, page, tmp_path
):
    ledger = postgres_site.servers["runs"].variables["CRASHLAB_DATABASE_URL"]
    second = Server(tmp_path / "log", CRASHLAB_DATABASE_URL=ledger)
    person = newcomer(postgres_site).sign_in(inbox).in_browser(page)
    try:
        replica = Deployment(tmp_path, {"gateway": second.start()})
        page.goto(postgres_site.url)
        expect(page.get_by_role("status")).to_have_text("Live")
        run = open_run(replica, person.new_key(), agentName="elsewhere")
        expect(page.locator("h1")).to_have_text("Runs")
        page.get_by_role("link", name="elsewhere").click()
        expect(page.locator("#step-1")).to_be_visible()
        expect(page.locator("#live-state")).to_have_text("Live")
        run.trade()
        expect(page.locator("#step-3")).to_be_visible()
        run.finish()
        expect(page.get_by_role("button", name="Create a public link")).to_be_visible()
    finally:
        second.stop()
