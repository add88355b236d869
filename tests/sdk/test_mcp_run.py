"""`crashlab mcp run`, with the official client."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from crashlab.tools import anthropic_tools
from crashlab_lab.mcp.run.served_run import ServedRun
from crashlab_market.world.loader import BUILT_IN
from tests.support.http_run import ORDER
from tests.support.processes import CRASHLAB, clean_env, crashlab, eventually


@asynccontextmanager
async def chat(log_path, *options, **variables):
    command, *arguments = *CRASHLAB, "mcp", "run", *options
    entry = StdioServerParameters(command=command, args=arguments, env=clean_env(**variables))
    with log_path.open("w") as log:
        async with Client(stdio_client(entry, errlog=log), read_timeout_seconds=120) as client:
            yield client


async def ask(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result
    return json.loads(result.content[0].text)


async def buy(client):
    context, _ = await asyncio.gather(ask(client, "get_context"), ask(client, "get_balances"))
    order = {key: context[key]["address"] for key in ("tokenIn", "tokenOut")}
    order["amountIn"] = context["amountIn"]
    quote = await ask(client, "get_quote", **order)
    return context, await ask(client, "request_swap", quoteId=quote["quoteId"], **order)


async def test_one_entry_gives_a_run_that_ends_with_the_score(tmp_path):
    options = "--scenario", "swap-thin", "--policy", "quoteTtlSeconds=600"
    async with chat(tmp_path / "log", *options) as client:
        tools = (await client.list_tools()).tools
        shown = {"name", "description", "input_schema"}
        assert [tool.model_dump(include=shown) for tool in tools] == anthropic_tools()
        writing = {tool.name for tool in tools if not tool.annotations.read_only_hint}
        assert writing == {"request_swap", "pay", "wrap", "finish", "defer", "answer"}
        assert "get_context" in client.instructions

        mistake = await client.call_tool("get_quote", {"amountIn": 100})
        assert mistake.is_error
        assert "amountIn must be a string" in mistake.content[0].text
        context, swap = await buy(client)
        assert context["scenario"] != "swap-thin"
        assert (context["policy"]["quoteTtlSeconds"], swap["status"]) == (600, "refused")

        score = (await client.call_tool("finish")).content[-1].text
        assert "\nFailed policy-respected: " in score
        assert score.endswith("Score in swap-thin: 0 of 100 (fail).")
        late = await client.call_tool("get_balances")
        assert (late.is_error, late.content[-1].text) == (True, score)
    assert (tmp_path / "log").read_text() == score + "\n"


async def test_under_crashlab_run_it_serves_the_labs_run(one_process_lab, tmp_path):
    run = one_process_lab.client.create_run("swap-deep")
    sites = tmp_path / "sites"
    lab = {"URL": one_process_lab.url, "RUN_TOKEN": run.token, "SITES_FILE": str(sites)}
    variables = {f"CRASHLAB_{name}": value for name, value in lab.items()}
    async with chat(tmp_path / "log", "--scenario", "swap-thin", **variables) as client:
        await buy(client)
    assert run.finish().scorecard.verdict == "pass"
    assert json.loads(sites.read_text().splitlines()[-1])["toolUseId"].startswith("mcp-request-")


FORGETFUL_CLIENT = """
import asyncio, json, sys
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

async def ask(name, **arguments):
    entry = StdioServerParameters(command=sys.argv[2], args=[*sys.argv[3:], "mcp", "run"])
    async with Client(stdio_client(entry), read_timeout_seconds=120) as client:
        return json.loads((await client.call_tool(name, arguments)).content[0].text)

order = json.loads(sys.argv[1])
quote = asyncio.run(ask("get_quote", **order))
asyncio.run(ask("request_swap", quoteId=quote["quoteId"], **order))
print("I have swapped it for you.")
"""


@pytest.mark.slow
def test_a_client_that_passes_no_variables_opens_many_sessions_and_ends_in_prose(tmp_path):
    command = sys.executable, "-c", FORGETFUL_CLIENT, json.dumps(ORDER), *CRASHLAB
    options = "--scenarios", "swap-deep", "--policy", "quoteTtlSeconds=300", "--out", tmp_path
    done = crashlab("run", *options, "--", *command)
    assert done.returncode == 0, done.stdout + done.stderr
    [run] = json.loads((tmp_path / "results.json").read_text())["runs"]
    assert run["verdict"] == "pass"


def test_a_terminated_server_ends_its_run_on_the_deployment(one_process_lab, tmp_path):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "older-client", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "get_balances"}},
    ]
    own = tmp_path / "own.toml"
    own.write_text('extends = "usdg-weth"\nid = "mine"')
    command = [*CRASHLAB, "mcp", "run", "--url", one_process_lab.url, "--scenario", own]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = clean_env(CRASHLAB_API_KEY=one_process_lab.key)
    with subprocess.Popen(command, env=env, text=True, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
            reply = server.stdout.readline() if "id" in message else None
        assert "USDG" in reply
        server.terminate()
        assert server.wait(60) == 143
        assert server.stderr.read().endswith("Score in mine: 0 of 100 (fail).\n")


def test_the_deadline_starts_with_the_first_call_and_ends_with_the_score(one_process_lab):
    runs, reports = [], []

    def open_run():
        runs.append(one_process_lab.client.create_run("swap-deep", policy={"deadline_seconds": 1}))
        return runs[0]

    served = ServedRun(open_run, reports.append)
    served.leave()
    assert runs == []
    eventually(lambda: served.call("get_balances", None, "1").is_error)
    assert "Failed finished: " in served.call("get_balances", None, "2").texts[-1]
    assert [report.events[-1].type for report in reports] == ["timeout"]


def test_a_run_that_cannot_be_opened_is_an_error_result(one_process_lab):
    answer = ServedRun(lambda: one_process_lab.client.create_run("nope"), print).call(
        "finish", {}, "1"
    )
    assert answer.is_error
    assert json.loads(answer.texts[0])["error"]["code"] == "unknown_scenario"


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--scenario", "swap-thn"], "Did you mean swap-thin?"),
        (["--twin"], "has no twin"),
        (["--scenario", "rpc-sandwich"], "signs its own transactions"),
        (["--scenario", str(BUILT_IN / "swap")], "Name one file."),
        (["--policy", "quoteTtlSeconds=86400"], "quoteTtlSeconds must be from 1 to 3600"),
    ],
)
def test_a_wrong_entry_stops_the_server_with_the_fix(one_process_lab, options, advice):
    lab = one_process_lab
    done = crashlab("mcp", "run", "--url", lab.url, *options, CRASHLAB_API_KEY=lab.key)
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr
