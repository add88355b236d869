"""The TypeScript SDK on Node, against the real gateway."""

import json
import re
import shutil

import pytest

from tests.sdk.commands import ROOT, TSX, succeed

PACKAGE = ROOT / "sdk/typescript"
IMPORT = 'import { createClient, runAgent } from "@crashlab/sdk";'
TYPES = "interface Erased {\n  soThatLinesMove: true;\n}"
AGENT = """
runAgent(createClient(), { scenario: "swap-deep" }, async (run) => {
  await run.getBalances();
  throw new Error("Crash");
});
"""


def test_the_client(one_process_lab):
    suite = "tests/sdk/node/client.test.mjs"
    output = succeed("node", "--test-reporter=tap", suite, lab=one_process_lab)
    assert re.search(r"^# pass [1-9]", output, re.MULTILINE)


@pytest.fixture(scope="module", params=["linked", "copied"])
def project(request, tmp_path_factory):
    """A user's project, at an awkward path, with the SDK installed by path in one of two ways."""
    folder = tmp_path_factory.mktemp("project") / "my agent (é) 100%"
    folder.mkdir()
    (folder / "package.json").write_text("{}")
    copy = f"--install-links={json.dumps(request.param == 'copied')}"
    succeed("npm", "install", "--offline", "--no-audit", copy, PACKAGE, cwd=folder)
    return folder


def noted_lines(lab, folder, *command):
    sites = folder / "sites.jsonl"
    sites.unlink(missing_ok=True)
    succeed(*command, lab=lab, cwd=folder, CRASHLAB_SITES_FILE=str(sites))
    notes = map(json.loads, sites.read_text().splitlines())
    return [(folder / n["file"]).read_text().splitlines()[n["line"] - 1].strip() for n in notes]


@pytest.mark.parametrize(
    ("runner", "name", "head"),
    [
        ("node", "agent.mjs", IMPORT),
        (TSX, "agent.ts", f"{TYPES}\n{IMPORT}"),
        (TSX, "agent.mts", f"{TYPES}\n{IMPORT}"),
    ],
    ids=["javascript", "tsx-commonjs", "tsx-module"],
)
def test_an_installed_sdk_notes_the_agents_own_lines(one_process_lab, project, runner, name, head):
    (project / name).write_text(head + AGENT)
    assert noted_lines(one_process_lab, project, runner, name) == [
        "await run.getBalances();",
        'throw new Error("Crash");',
    ]
    notes = map(json.loads, (project / "sites.jsonl").read_text().splitlines())
    assert [note.get("raised") for note in notes] == [None, True]


def test_the_one_file_build_works_when_copied_alone(one_process_lab, tmp_path):
    shutil.copy(PACKAGE / "dist/single/index.ts", tmp_path / "crashlab.ts")
    (tmp_path / "agent.ts").write_text(IMPORT.replace("@crashlab/sdk", "./crashlab") + AGENT)
    assert noted_lines(one_process_lab, tmp_path, TSX, "agent.ts")[0] == "await run.getBalances();"


def test_a_tool_may_have_a_name_of_any_number_of_words(one_process_lab, tmp_path):
    source = (PACKAGE / "dist/index.js").read_text()
    (tmp_path / "sdk.mjs").write_text(source.replace('"get_balances"', '"get_all_my_balances"'))
    (tmp_path / "agent.mjs").write_text("""
        import { createClient, createDispatcher } from "./sdk.mjs";
        const run = await createClient().createRun({ scenario: "swap-deep" });
        console.log((await createDispatcher(run).call("get_all_my_balances")).content);
    """)
    balances = json.loads(succeed("node", "agent.mjs", lab=one_process_lab, cwd=tmp_path))
    assert balances["USDG"] == "1000000000"


def test_a_first_agent_needs_no_assertions_under_strict(project):
    (project / "first.mts").write_text("""
        import { type AnyTaskContext, createClient, runAgent } from "@crashlab/sdk";

        runAgent(createClient(), {}, async (run) => {
          const ctx = await run.getContext();
          const tokens = { tokenIn: ctx.tokenIn.address, tokenOut: ctx.tokenOut.address };
          await run.getQuote({ ...tokens, amountIn: ctx.amountIn });

          const anyTask: AnyTaskContext = run.context;
          // @ts-expect-error: Some tasks give no token.
          anyTask.tokenOut.address;
        });
    """)
    tsc = ROOT / "node_modules/.bin/tsc"
    succeed(tsc, "--strict", "--noEmit", "--module", "nodenext", "first.mts", cwd=project)


def test_a_file_that_cannot_be_written_does_not_stop_the_agent(one_process_lab, tmp_path):
    unwritable = str(tmp_path / "missing/sites")
    output = succeed(
        TSX, "sdk/examples/agent.ts", lab=one_process_lab, CRASHLAB_SITES_FILE=unwritable
    )
    assert "swap executed" in output
