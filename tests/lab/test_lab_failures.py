"""When the lab fails, the agent is neither blamed nor cleared."""

from xml.etree import ElementTree

import httpx

from crashlab import Client
from crashlab_lab import connection
from tests.lab.scripts import CAREFUL, command


class FailingToOpen(httpx.HTTPTransport):
    """Answers 503 to the opening of each run of one scenario."""

    def __init__(self, scenario):
        super().__init__()
        self._scenario = scenario

    def handle_request(self, request):
        if request.url.path == "/v1/runs" and self._scenario in request.content.decode():
            error = {"code": "unavailable", "message": "The market is down."}
            return httpx.Response(503, headers={"Retry-After": "0"}, json={"error": error})
        return super().handle_request(request)


def break_scenario(monkeypatch, scenario):
    def client(base_url):
        return Client(base_url=base_url, transport=FailingToOpen(scenario))

    monkeypatch.setattr(connection, "Client", client)


def test_a_failure_of_ours_is_status_3_and_outside_the_agents_rate(lab_run, tmp_path, monkeypatch):
    break_scenario(monkeypatch, "swap-thin")
    done = lab_run(*command(tmp_path, CAREFUL))

    assert done.status == 3
    assert [(run["verdict"], run["cause"]) for run in done.runs] == [
        ("pass", None),
        ("error", "lab"),
    ]
    [row] = done.results["leaderboard"]
    assert (row["hazard"]["passRate"], row["errors"], row["labErrors"]) == (1, 1, 1)
    assert "does not count against the agent. The market is down." in done.text
    assert "PASSED" not in done.text


def test_a_lab_that_stays_down_is_given_up_and_the_rest_stay_in_the_totals(lab_run, monkeypatch):
    break_scenario(monkeypatch, "swap")
    done = lab_run("--suite", "swap", "--agents", "careful", "--repeat", 50)

    assert (done.status, len(done.runs), len(done.results["skipped"])) == (3, 5, 95)
    junit = ElementTree.parse(done.folder / "junit.xml").getroot()
    assert [junit.get(total) for total in ("tests", "errors", "skipped")] == ["100", "5", "95"]


def test_when_all_is_skipped_nothing_could_be_run(lab_run):
    done = lab_run("--suite", "swap", "--agents", "claude-haiku", "--skip-llm")

    assert done.status == 2
    assert "Nothing could be run. --skip-llm" in done.text
    assert done.results["agents"][0]["status"] == "skipped"
