"""`make mutants` is too slow to run with the tests, so this keeps its edits from going stale."""

import ast
import json
import subprocess

from bench.mutants.catalogue import mutants

PARSE_MODULES = """
const { SourceTextModule } = require("node:vm");
for (const [identifier, source] of JSON.parse(require("node:fs").readFileSync(0))) {
  console.error(identifier);
  new SourceTextModule(source, { identifier });
}
"""


def test_every_mutant_still_applies_and_parses():
    known = mutants()
    assert len({mutant.name for mutant in known}) == len(known)
    assert [mutant.name for mutant in known if mutant.source == mutant.base.source] == []

    scripts = []
    for mutant in known:
        if mutant.base.file.suffix == ".py":
            ast.parse(mutant.source, mutant.name)
        else:
            scripts.append((mutant.name, mutant.source))
    node = ["node", "--experimental-vm-modules", "--eval", PARSE_MODULES]
    parsed = subprocess.run(node, input=json.dumps(scripts), text=True, capture_output=True)
    assert scripts and parsed.returncode == 0, parsed.stderr
