"""No account reaches another's things, by any route. A new route fails here until it is covered."""

import re

import pytest

from crashlab_gateway.dashboard import keys, overview, runs, shares, sign_in
from tests.support.deployment import deployment
from tests.support.http_run import ORDER, USDG, ok
from tests.support.person import Person, bearer, open_run

ROUTES = [
    (method, route.path)
    for module in (keys, overview, runs, shares, sign_in)
    for route in module.router.routes
    for method in route.methods
]
PRIVATE = [(method, path) for method, path in ROUTES if not path.startswith("/sign-")]


class Owner:
    """An account with one of everything, all named so that a leak shows."""

    def __init__(self, site, person):
        self.site, self.person = site, person
        self.key = person.new_key("private-key")
        self.run = open_run(site, self.key, agentName="private-agent")
        self.run.finish()
        self.open_run = open_run(site, self.key, agentName="private-agent")
        self.link = person.share(self.run)
        self.ids = {
            "run_id": self.run.id,
            "key_id": person.find("/keys", r"/keys/(\w+)/revoke")[0],
            "share_id": person.find("/shares", r"/shares/(\w+)/revoke")[0],
        }

    def assert_untouched(self):
        listed = ok(self.site.http.get("/v1/runs", headers=bearer(self.key)))["runs"]
        assert [(run["status"], run["eventCount"]) for run in listed] == [("open", 1), ("fail", 2)]
        assert self.site.http.get(self.link).status_code == 200
        assert len(self.person.find("/shares", "/revoke")) == 1
        assert len(self.person.find("/keys", "/revoke")) == 1


@pytest.fixture
def owner(site, inbox, newcomer):
    return Owner(site, newcomer(site).sign_in(inbox))


def visit(person, method, path):
    if method == "POST":
        reply = person.submit(path)
        return reply.status_code, reply.text
    with person.http.stream(method, path) as reply:
        is_stream = reply.headers.get("content-type", "").startswith("text/event-stream")
        return reply.status_code, "" if is_stream else reply.read().decode()


def test_another_account_finds_nothing_on_any_page(site, inbox, newcomer, owner):
    other = newcomer(site).sign_in(inbox)
    open_run(site, other.new_key()).finish()
    secrets = ["private-", owner.person.email, *owner.ids.values()]
    for method, path in PRIVATE:
        status, text = visit(other, method, path.format(**owner.ids))
        assert status == (404 if "{" in path else 200), path
        assert not [secret for secret in secrets if secret in text], path
        for nonsense in ("nothing", "%00", "%E2%80%AE"):
            if "{" in path:
                assert visit(other, method, re.sub("{.*}", nonsense, path))[0] == 404, path
    assert owner.run.id not in other.read("/", agentName="private-agent")
    owner.assert_untouched()

    for method, path in PRIVATE:  # So the refusals above were for being someone else.
        assert visit(owner.person, method, path.format(**owner.ids))[0] in (200, 303), path


def test_another_accounts_credentials_open_no_route_of_the_api(site, inbox, newcomer, owner):
    key = newcomer(site).sign_in(inbox).new_key()
    own_run = open_run(site, key)
    paths = ok(site.http.get("/openapi.json"))["paths"]
    routes = [(method, path) for path in paths if "{runId}" in path for method in paths[path]]
    assert len(routes) > 10
    body = ORDER | {"jsonrpc": "2.0", "id": 1, "method": "eth_chainId"}  # Well formed on any route.
    for method, template in routes:
        path = template.format(runId=owner.open_run.id, address=USDG)
        for credential in (key, own_run.token):
            reply = site.http.request(method, path, json=body, headers=bearer(credential))
            assert reply.status_code == 401, template
        assert owner.person.http.request(method, path, json=body).status_code == 401, template
    listed = ok(site.http.get("/v1/runs", headers=bearer(key)))["runs"]
    assert [run["runId"] for run in listed] == [own_run.id]
    owner.assert_untouched()


def test_no_page_opens_without_a_login(site, owner):
    stranger = Person(site.url)
    for login in ("", "cll_wrong", owner.key, owner.run.token):
        stranger.http.cookies.set("crashlab_login", login)
        for method, path in PRIVATE:
            status, _ = visit(stranger, method, path.format(**owner.ids))
            assert status == (401 if path.endswith("/live") else 303), path
    owner.assert_untouched()


def test_every_form_needs_its_token_and_our_own_page(site, inbox, newcomer, owner):
    person, others_token = owner.person, newcomer(site).sign_in(inbox).csrf()
    link = person.ask_for_link(inbox)
    for template in [path for method, path in ROUTES if method == "POST"]:
        path = template.format(token=link.rpartition("/")[2], **owner.ids)
        refusals = [
            person.http.post(path),
            person.submit(path, csrf=others_token),
            person.submit(path, csrf="é"),
            person.submit(path, {"Sec-Fetch-Site": "cross-site"}),
            person.submit(path, {"Sec-Fetch-Site": "same-site"}),
        ]
        assert {reply.status_code for reply in refusals} == {403}, template
    owner.assert_untouched()


def test_every_page_has_a_strict_policy_and_is_never_cached(owner):
    pages = [path for method, path in PRIVATE if method == "GET" and not path.endswith("/live")]
    for path in [*pages, "/sign-in", "/sign-in/spent", "/nowhere", owner.link]:
        headers = owner.person.http.get(path.format(**owner.ids)).headers
        rules = dict(rule.split(" ", 1) for rule in headers["content-security-policy"].split("; "))
        assert rules["default-src"] == rules["frame-ancestors"] == "'none'"
        assert set(rules.values()) == {"'none'", "'self'"}
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")


def test_a_shared_page_holds_no_secret_and_is_the_same_for_all(site, owner):
    shown = Person(site.url).read(owner.link)

    assert "private-agent" in shown
    assert not re.search(r"cl[a-z]_|@example|<form", shown)
    assert owner.person.read(owner.link) == shown
    for accept in ("*/*", "application/json, text/html", "text/html;q=0.1, application/json"):
        assert ok(site.http.get(owner.link, headers={"Accept": accept}))["runId"] == owner.run.id
    assert owner.person.submit(f"/runs/{owner.open_run.id}/shares").status_code == 409


def test_revoking_holds_at_once_on_another_replica(site, owner, tmp_path):
    ledger = {k: v for k, v in site.servers["runs"].variables.items() if "_DATA" in k}
    with deployment(tmp_path, **ledger) as replica:

        def statuses():
            paths = ["/v1/runs", f"{owner.run.path}/report", owner.link]
            return [replica.http.get(p, headers=bearer(owner.key)).status_code for p in paths]

        assert statuses() == [200, 200, 200]
        owner.person.submit("/keys/{key_id}/revoke".format(**owner.ids))
        owner.person.submit("/shares/{share_id}/revoke".format(**owner.ids))
        assert statuses() == [401, 401, 404]
