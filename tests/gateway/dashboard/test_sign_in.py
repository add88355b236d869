import re
import ssl
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import httpx
import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from pydantic import ValidationError
from structlog.testing import capture_logs

from crashlab_gateway.app import create_app
from crashlab_gateway.dashboard import mail
from crashlab_gateway.dashboard.cookies import form_token
from crashlab_gateway.gateway import Gateway
from crashlab_gateway.settings import GatewaySettings
from crashlab_kit.errors import StartupError
from crashlab_kit.grpc.capacity import Capacity
from crashlab_kit.readiness import Readiness
from crashlab_kit.settings import ProcessSettings
from tests.support.deployment import deployment
from tests.support.mail import mail_server
from tests.support.person import Person, open_run
from tests.support.processes import eventually


def is_signed_in(person):
    return person.http.get("/keys").status_code == 200


def test_a_link_outlives_a_scanner_and_works_once(site, inbox, newcomer):
    person = newcomer(site)
    link = person.ask_for_link(inbox)
    scanner = Person(site.url)
    assert person.email in scanner.read(link)
    assert scanner.http.head(link).status_code == 200
    assert scanner.http.post(link).status_code == 403
    assert not is_signed_in(scanner)

    racers = [Person(site.url) for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        statuses = list(pool.map(lambda racer: racer.submit(link).status_code, racers))

    assert sorted(statuses) == [303, 404, 404, 404]
    assert [is_signed_in(racer) for racer in racers] == [status == 303 for status in statuses]
    assert "expired or was used" in person.http.get(link).text


def test_signing_out_or_in_again_ends_the_login_on_the_server(site, inbox, newcomer):
    person, copy = newcomer(site).sign_in(inbox), Person(site.url)
    key = person.new_key()
    for leave in (lambda: person.sign_in(inbox), lambda: person.submit("/sign-out")):
        copy.http.cookies = httpx.Cookies(person.http.cookies)
        with copy.http.stream("GET", "/live") as live:
            assert live.status_code == 200
            leave()
            open_run(site, key)  # News that the stream must no longer carry.
            assert live.read().count(b"data: changed") == 1
        assert not is_signed_in(copy)


def test_an_address_is_one_account_in_any_letter_case(site, inbox, newcomer):
    person = newcomer(site).sign_in(inbox)
    person.new_key("made in lower case")
    assert "made in lower case" in Person(site.url, person.email.upper()).sign_in(inbox).read(
        "/keys"
    )


def test_a_reply_never_tells_who_has_an_account_or_may_have_one(sqlite_site, inbox, newcomer):
    member, fresh = newcomer(sqlite_site).sign_in(inbox).email, newcomer(sqlite_site).email
    invited = "guest@example.net"
    sqlite_site.new_key(invited)
    outsiders = ["a@example.net", "b@example.com.example.net", "c@notexample.com"]
    visitor, replies = Person(sqlite_site.url), set()
    for address in [*outsiders, member, fresh, invited]:
        reply = visitor.submit("/sign-in", email=address)
        replies.add((reply.status_code, tuple(reply.headers), reply.text.replace(address, "")))

    assert len(replies) == 1
    for address in (member, fresh, invited):
        assert inbox.take(address)["Subject"] == "Sign in to Crashlab"
    assert inbox.unread == []


@pytest.mark.parametrize(
    "typed", ["", "name", "a@b@example.com", "a@example.net,b@example.com", "a@example.com\nBcc: b"]
)
def test_what_is_no_address_is_sent_back_for_mending(sqlite_site, typed):
    reply = Person(sqlite_site.url).submit("/sign-in", email=typed)
    assert reply.status_code == 400
    assert "not an address" in reply.text and f'value="{typed}"' in reply.text


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/keys", "/keys"), ("//example.net", "/"), ("/\\example.net", "/")]
)
def test_signing_in_leads_on_to_our_own_pages_only(sqlite_site, inbox, newcomer, wanted, reached):
    person = newcomer(sqlite_site)
    assert person.http.get("/keys").headers["location"] == "/sign-in?next=/keys"
    person.submit(f"/sign-in?next={wanted}", email=person.email)
    link = inbox.take_link(person.email)
    assert (
        person.submit(link if "?" in link else f"{link}?next={wanted}").headers["location"]
        == reached
    )


def test_no_secret_is_stored_or_logged(sqlite_site, inbox, newcomer):
    person = newcomer(sqlite_site).sign_in(inbox)
    link = person.ask_for_link(inbox)
    person.read(link)
    kept = b"".join(file.read_bytes() for file in sqlite_site.folder.iterdir())

    assert person.email.encode() in kept
    for secret in (
        link.rpartition("/")[2],
        person.http.cookies["crashlab_login"],
        person.new_key(),
    ):
        assert secret.encode() not in kept


def test_a_public_url_makes_the_link_and_secures_the_cookies_and_asking_is_limited(tmp_path):
    """With no SMTP, so the link is printed."""
    variables = {"CRASHLAB_PUBLIC_URL": "https://Lab.example.com/", "CRASHLAB_RATE_LIMITS": "on"}
    with deployment(tmp_path, CRASHLAB_SIGNUP_DOMAINS="*", **variables) as site:
        form = site.http.get("/sign-in")
        headers = {"Cookie": form.headers["set-cookie"].partition(";")[0], "Host": "example.net"}
        fields = {
            "csrf": re.search(r'"csrf" value="(\w+)"', form.text)[1],
            "email": "a@example.com",
        }
        replies = [site.http.post("/sign-in", data=fields, headers=headers) for _ in range(11)]
        log = site.servers["gateway"].log_path
        printed = eventually(lambda: re.search(r"(https?://\S+)(/sign-in/\S+)", log.read_text()))
        signed_in = site.http.post(printed[2], data=fields, headers=headers)

    assert printed[1] == "https://lab.example.com"
    for reply in (form, signed_in):
        cookie, *flags = reply.headers["set-cookie"].split("; ")
        assert cookie.startswith("__Host-")
        assert {"HttpOnly", "SameSite=lax", "Secure", "Path=/"} <= set(flags)
    assert [reply.status_code for reply in replies] == [200] * 10 + [429]
    assert int(replies[-1].headers["retry-after"]) > 0


@pytest.mark.slow
def test_behind_a_proxy_only_those_whom_the_operator_made_can_sign_in(tmp_path, inbox):
    variables = {"CRASHLAB_SMTP_URL": f"smtp://127.0.0.1:{inbox.port}"}
    with deployment(tmp_path, CRASHLAB_TRUSTED_PROXIES="10.0.0.1", **variables) as site:
        stranger = Person(site.url)
        assert "ask whoever runs this server" in stranger.read("/sign-in")
        assert stranger.submit("/sign-in", email="stranger@example.com").status_code == 200
        site.new_key("invited@example.com")
        assert is_signed_in(Person(site.url, "invited@example.com").sign_in(inbox))
    assert inbox.unread == []


def test_beyond_loopback_sign_up_is_closed_until_it_is_opened():
    assert told_it_is_public(public_url="http://localhost:8787").signup_domains == []
    assert told_it_is_public("127.0.0.1", public_url="https://a.example").signup_domains == []
    assert told_it_is_public(signup_domains="*").signup_domains == ["*"]


def told_it_is_public(host="0.0.0.0", **settings):
    """A gateway that binds nothing, and whose runs service is a mock."""
    capacity = Capacity("gateway", ProcessSettings())
    gateway = Gateway(GatewaySettings(**settings), Mock(), Readiness(), capacity)
    gateway.listening_on(host, 8787)
    return gateway


async def test_beyond_loopback_no_link_is_printed_and_no_address_is_guessed():
    with pytest.raises(StartupError, match="--public-url"):
        told_it_is_public(smtp_url="smtp://127.0.0.1")

    gateway, cookies = told_it_is_public(), {"crashlab_visitor": "v"}
    transport = httpx.ASGITransport(create_app(gateway))
    async with httpx.AsyncClient(transport=transport, cookies=cookies) as http:
        fields = {"csrf": form_token("v"), "email": "a@example.com"}
        reply = await http.post("http://127.0.0.1/sign-in", data=fields)
    assert reply.status_code == 503 and "CRASHLAB_SMTP_URL" in reply.text
    gateway.accounts.CreateSignInLink.assert_not_called()


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
async def test_mail_goes_over_tls_that_is_verified_beyond_loopback(scheme, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    logins = []

    def admit(_server, _session, _envelope, _mechanism, login):
        logins.append(tuple(login))
        return AuthResult(success=True)

    link = "https://lab.example.com/sign-in/" + "x" * 80
    message = mail.sign_in_mail(None, "a@example.com", link, 15)
    implicit = {"ssl_context": tls, "auth_require_tls": False}
    options = implicit if scheme == "smtps" else {"tls_context": tls, "require_starttls": True}
    with mail_server(authenticator=admit, **options) as inbox, capture_logs() as logs:
        url = f"{scheme}://lab%40example.com:p%2Fw@127.0.0.1:{inbox.port}"
        await mail.send(url, message)  # On loopback, nobody need vouch for the certificate.
        assert inbox.take_link("a@example.com") == link

        logins.clear()
        monkeypatch.setattr(mail, "is_loopback", lambda _host: False)
        await mail.send(url, message)
        assert [line["event"] for line in logs] == ["mail_failed"] and not logins

        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        await mail.send(url, message)
        assert inbox.take_link("a@example.com") == link
        assert logins == [(b"lab@example.com", b"p/w")]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("public_url", "lab.example.com"),
        ("public_url", "https://example.com/lab"),
        ("smtp_url", "mail.example.com:587"),
        ("smtp_url", "smtp://user:secret@mail.example.com:port"),
        ("smtp_url", "smtp://user:secret@mail.example.com:99999"),
        ("mail_from", "Lab"),
        ("signup_domains", "*.example.com"),
    ],
)
def test_a_wrong_setting_is_refused_without_its_password(name, value):
    with pytest.raises(ValidationError, match=name) as refusal:
        GatewaySettings(**{name: value})
    assert "secret" not in str(refusal.value)
