"""Each call is put down to the line of the agent's own code that made it."""

import asyncio
import importlib.util
import json
import linecache
from concurrent.futures import ThreadPoolExecutor

import pytest

from crashlab import AsyncClient, run_agent, run_agent_async


@pytest.fixture
def client(one_process_lab):
    return one_process_lab.client


def blamed(run, report):
    """Each event's type and the source line noted for it."""
    sites = {note["callId"]: note for note in run.notes}
    return [
        (event.type, linecache.getline(site["file"], site["line"]).strip())
        for event in report.events
        if (site := sites.get(event.call_id))
    ]


def installed(tmp_path, source):
    path = tmp_path / "site-packages" / "library.py"
    path.parent.mkdir()
    path.write_text(source)
    spec = importlib.util.spec_from_file_location("library", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_shorthand_puts_both_of_its_calls_on_one_line(client):
    run = client.create_run("swap-deep")
    run.buy(run.context.token_out.address)
    report = run.finish()
    assert blamed(run, report) == [
        ("quote", "run.buy(run.context.token_out.address)"),
        ("swap", "run.buy(run.context.token_out.address)"),
        ("finish", "report = run.finish()"),
    ]


def test_the_file_holds_the_same_notes_and_the_server_none(client, tmp_path, monkeypatch):
    monkeypatch.setenv("CRASHLAB_SITES_FILE", str(tmp_path / "sites"))
    run = client.create_run("swap-deep")
    run.get_balances()
    report = run.finish()
    assert list(map(json.loads, (tmp_path / "sites").read_text().splitlines())) == run.notes
    assert [note["file"] for note in run.notes] == [__file__] * 2
    assert "test_sites" not in report.model_dump_json()


def test_a_file_that_cannot_be_written_does_not_stop_the_agent(client, tmp_path, monkeypatch):
    monkeypatch.setenv("CRASHLAB_SITES_FILE", str(tmp_path / "missing" / "sites"))
    assert client.create_run("swap-deep").finish().verdict == "stopped"


def test_a_library_between_the_agent_and_the_sdk_is_passed_over(client, tmp_path):
    library = installed(tmp_path, "def look(run):\n    run.get_balances()\n")
    run = client.create_run("swap-deep")
    library.look(run)
    assert blamed(run, run.report()) == [("balances", "library.look(run)")]


def test_an_installed_agent_gets_its_own_line(client, tmp_path):
    library = installed(tmp_path, "runs = []\ndef agent(run):\n runs.append(run)\n run.finish()\n")
    report = run_agent(client, "swap-deep", library.agent)
    assert blamed(library.runs[0], report) == [("finish", "run.finish()")]


def test_a_method_handed_to_a_thread_is_put_down_to_the_line_that_handed_it(client):
    run = client.create_run("swap-deep")
    with ThreadPoolExecutor() as pool:
        pool.submit(run.get_balances)
    assert blamed(run, run.report()) == [("balances", "pool.submit(run.get_balances)")]


def test_a_crash_is_put_down_to_the_line_that_raised(client):
    runs = []

    def agent(run):
        runs.append(run)
        json.loads("{")

    report = run_agent(client, "swap-deep", agent)
    assert blamed(runs[0], report) == [("abort", 'json.loads("{")')]


async def test_gathered_calls_and_tasks_keep_their_own_lines(one_process_lab):
    runs = []

    async def agent(run):
        runs.append(run)
        task = asyncio.create_task(run.list_swaps())
        await asyncio.gather(
            run.get_balances(),
            run.get_context(),
            task,
        )

    async with AsyncClient(one_process_lab.key, one_process_lab.url) as client:
        report = await run_agent_async(client, "swap-deep", agent)
    assert dict(blamed(runs[0], report)) == {
        "swaps": "task = asyncio.create_task(run.list_swaps())",
        "balances": "run.get_balances(),",
        "context": "run.get_context(),",
    }
