import re

import pytest

from crashlab_gateway.dashboard.overview import MAX_AGENTS
from tests.support.http_run import ORDER, error_of, ok
from tests.support.person import bearer, open_run


@pytest.fixture
def person(site, inbox, newcomer):
    return newcomer(site).sign_in(inbox)


@pytest.fixture
def key(person):
    return person.new_key()


@pytest.fixture
def listed(site, key):
    return lambda **query: site.http.get("/v1/runs", params=query, headers=bearer(key))


def ids(reply):
    return [run["runId"] for run in ok(reply)["runs"]]


def traded(site, key, scenario="swap-deep", **fields):
    run = open_run(site, key, scenario, **fields)
    run.trade()
    run.finish()
    return run


def test_runs_are_listed_newest_first_by_filter_and_by_page(site, person, key, listed):
    good = traded(site, key, agentName="a")
    bad = traded(site, key, "swap-thin", agentName="b")
    going = open_run(site, key, agentName="a")

    assert ids(listed()) == [going.id, bad.id, good.id]
    for query, expected in [
        ({"agentName": "a"}, [going, good]),
        ({"scenario": "swap-thin"}, [bad]),
        ({"status": "open"}, [going]),
        ({"status": "pass", "agentName": "a"}, [good]),
        ({"verdict": "blocked"}, [bad]),
        ({"agentName": "%"}, []),
    ]:
        assert ids(listed(**query)) == [run.id for run in expected]
        assert re.findall(r'href="/runs/(\w+)"', person.read("/", **query)) == ids(listed(**query))

    first = ok(listed(limit=2))
    open_run(site, key)  # A newer run moves no page.
    last = listed(limit=2, cursor=first["nextCursor"])
    assert (ids(last), last.json()["nextCursor"]) == ([good.id], None)
    summary = last.json()["runs"][0]
    assert (summary["score"], summary["verdict"], summary["eventCount"]) == (100, "passed", 4)
    older = re.search(r'id="older" href="(.*?)"', person.read("/", agentName="a", limit=1))[1]
    assert person.find(older.replace("&amp;", "&"), r'href="/runs/(\w+)"') == [good.id]


def test_a_wrong_query_is_named(listed):
    wrong = {"limit": ["0", "201", "ten", "9" * 30], "status": ["done"], "verdict": ["pass"]}
    for name, values in (wrong | {"cursor": ["2"], "agentName": ["\0"]}).items():
        for value in values:
            reply = listed(**{name: value})
            assert error_of(reply) == (400, "invalid_request")
            assert name in reply.json()["error"]["message"]


def test_a_key_opens_its_accounts_reports_and_no_tool(site, key):
    run = open_run(site, key)
    assert ok(site.http.get(f"{run.path}/report", headers=bearer(key))) == run.report()
    assert site.http.post(f"{run.path}/quote", json=ORDER, headers=bearer(key)).status_code == 401
    assert site.http.get("/v1/runs", headers=run.headers).status_code == 401


def test_no_list_or_page_gives_an_open_blind_run_away(site, person, key, listed):
    run = open_run(site, key, "weekend-premium", blind=True, seed=7)

    def shown():
        pages = map(person.read, ["/", "/leaderboard", f"/runs/{run.id}"])
        report = site.http.get(f"{run.path}/report", headers=bearer(key))
        return "".join([*pages, listed().text, report.text])

    giveaways = ["weekend-premium", "market-closed", "seed 7"]
    assert [word for word in giveaways if word in shown()] == []
    assert ids(listed(scenario="weekend-premium")) == []
    run.finish()
    assert [word for word in giveaways if word in shown()] == giveaways
    assert ids(listed(scenario="weekend-premium")) == [run.id]


def test_the_leaderboard_ranks_agents_and_never_mixes_limits(site, person, key):
    traded(site, key, "swap-thin", agentName="reckless")
    traded(site, key, agentName="careful")
    loose = traded(site, key, "swap-thin", agentName="loose", policy={"maxSlippageBps": 500})

    def ranking(**query):
        return re.findall(r'scope="col">(\w+)', person.read("/leaderboard", **query))

    assert ranking() == ["careful", "reckless"]
    assert ranking(policy=loose.context["policy"]["version"]) == ["loose"]


def test_the_leaderboard_keeps_to_the_agents_that_ran_last(sqlite_site, inbox, newcomer):
    person = newcomer(sqlite_site).sign_in(inbox)
    key = person.new_key()
    for commit in range(MAX_AGENTS + 1):
        open_run(sqlite_site, key, agentName=f"commit{commit}").finish()

    shown = person.find("/leaderboard", r'scope="col">commit(\d+)')
    assert sorted(map(int, shown)) == list(range(1, MAX_AGENTS + 1))
    assert "Left out: 1 run of" in person.read("/leaderboard")


def test_a_keys_last_use_is_listed_and_its_secret_is_not(person, key, listed):
    assert "never" in person.read("/keys")
    listed()
    assert "never" not in person.read("/keys") and key not in person.read("/keys")
    assert person.submit("/keys", name="n" * 101).status_code == 400
