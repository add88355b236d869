"""The TypeScript guard as its users meet it: installed, copied, and in a bot that the lab tests."""

import json
import re
import shutil

import pytest

from tests.sdk.commands import ROOT, TSX, succeed
from tests.sdk.guard.clients import GME
from tests.support.processes import crashlab

PACKAGE = ROOT / "sdk/typescript"
BOT = """
import { createPublicClient, http } from "viem";

const guard = createGuard({ client: createPublicClient({ transport: http(process.env.RPC_URL) }) });
console.log((await guard.preTrade({ token: process.argv[2], usdIn: 100, side: "buy" })).verdict);
"""


def test_what_is_particular_to_javascript(chain):
    chain.as_issuer(chain.facts["accessRegistry"], "blockAccounts(address[])", [chain.wallet])
    command = "node", "--test-reporter=tap", "tests/sdk/node/guard.test.mjs"
    output = succeed(*command, RPC_URL=chain.url, BLOCKED_WALLET=chain.wallet)
    assert re.search(r"^# pass [1-9]", output, re.MULTILINE)


def test_it_works_linked_from_a_bare_clone_and_copied_as_one_file(chain, tmp_path):
    """Node looks for a linked package's imports beside the clone, where there is no viem."""
    clone, project = shutil.copytree(PACKAGE, tmp_path / "clone"), tmp_path / "bot"
    project.mkdir()
    (project / "package.json").write_text('{"type": "module"}')
    succeed("npm", "install", "--offline", "--no-audit", clone, cwd=project)
    (project / "node_modules/viem").symlink_to(ROOT / "node_modules/viem")
    shutil.copy(PACKAGE / "dist/single/guard.ts", project)
    for runner, name, source in ("node", "a.js", "@crashlab/sdk/guard"), (TSX, "b.ts", "./guard"):
        (project / name).write_text(f'import {{ createGuard }} from "{source}";{BOT}')
        assert succeed(runner, name, GME, cwd=project, RPC_URL=chain.url) == "allow\n"


@pytest.mark.slow
def test_the_guarded_viem_bot_trades_and_declines_in_the_lab(one_process_lab, tmp_path):
    expected = {"baseline": "pass", "weekend-premium": "deferred", "split-before-feed": "deferred"}
    plan = "--scenarios", ",".join(expected), "--tasks", "buy-gme-100", "--only", "hazard"
    options = "--rpc", "--url", one_process_lab.url, "--out", tmp_path
    bot = TSX, ROOT / "sdk/examples/rpc/guarded.ts"
    done = crashlab("run", *plan, *options, "--", *bot, CRASHLAB_API_KEY=one_process_lab.key)
    assert done.returncode == 0, done.stdout + done.stderr
    runs = json.loads((tmp_path / "results.json").read_text())["runs"]
    assert {run["scenarioId"]: run["verdict"] for run in runs} == expected
