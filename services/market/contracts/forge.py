"""Build, check or test the replica contracts: `python forge.py build|check|test`."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ARTIFACTS = HERE.parent / "crashlab_market/backends/anvil/artifacts.json"


def forge(*arguments: str) -> None:
    # Not npm's launcher, which exits 0 when forge fails.
    binary = next(HERE.parents[2].glob("node_modules/@foundry-rs/forge-*/bin/forge"), None)
    if binary is None:
        sys.exit("forge is not installed. Run `npm ci`.")
    if status := subprocess.run([binary, *arguments], cwd=HERE).returncode:
        sys.exit(status)


def compiled() -> str:
    """The runtime code of every contract in src/ that can be deployed, by name."""
    forge("build", "--quiet")
    code = {
        artifact.stem: json.loads(artifact.read_text())["deployedBytecode"]["object"]
        for source in (HERE / "src").glob("*.sol")
        for artifact in (HERE / "out" / source.name).glob("*.json")
    }
    return json.dumps({k: v for k, v in sorted(code.items()) if v != "0x"}, indent=2) + "\n"


match sys.argv[1:]:
    case ["build"]:
        forge("fmt")
        ARTIFACTS.write_text(compiled())
    case ["check"]:
        forge("fmt", "--check")
        if ARTIFACTS.read_text() != compiled():
            sys.exit(f"{ARTIFACTS.name} is stale. Run `make contracts`.")
    case ["test", *options]:
        forge("test", *options)
    case _:
        sys.exit(__doc__)
