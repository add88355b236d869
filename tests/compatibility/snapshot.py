"""`make snapshot` records this version in `releases/`. Every later one is tested against it."""

import asyncio
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from crashlab_market.world.files import first_draft
from tests.compatibility.stored import lab_on, send
from tests.compatibility.surface import ROOT, public_names
from tests.support.http_run import ORDER

RELEASES = Path(__file__).parent / "releases"
BIN = Path(sys.executable).parent
SCENARIO = first_draft("mine", None)


async def fill(http, key):
    """Store runs of each kind. Gives requests whose replies no later version may change."""
    requests = []

    async def ask(method, path, credential, body=None):
        reply = await send(http, method, path, credential, body)
        request = {"method": method, "path": path, "credential": credential, "body": body}
        requests.append((request, reply.raise_for_status().json()))

    async def opened(**fields):
        run = (await send(http, "POST", "/v1/runs", key, fields)).json()
        return f"/v1/runs/{run['runId']}", run["token"]

    for scenario in ("swap-deep", "swap-thin", "lost-response"):
        path, token = await opened(scenario=scenario, agentName="stored ünïcode")
        quote = (await send(http, "POST", f"{path}/quote", token, ORDER)).json()
        order = ORDER | {"quoteId": quote["quoteId"]}
        await send(http, "POST", f"{path}/swap", token, order)
        await ask("POST", f"{path}/swap", token, order)
        await ask("POST", f"{path}/finish", token)
    share = (await send(http, "POST", f"{path}/share", token)).json()
    await ask("GET", share["path"], "none")

    path, token = await opened(scenarioToml=SCENARIO, seed=3)
    await send(http, "POST", f"{path}/finish", token, {"outcome": "deferred", "hazard": "premium"})
    await ask("GET", f"{path}/report", key)

    path, token = await opened(scenario="swap-deep")
    quote = (await send(http, "POST", f"{path}/quote", token, ORDER)).json()
    await ask("GET", "/v1/runs", key)
    return {"requests": requests, "openRun": [path, token, quote["quoteId"]]}


async def record_ledger(release, scratch):
    async with lab_on(scratch / "ledger.db") as (http, accounts):
        account_id = await accounts.find_or_create("stored@example.com")
        expected = await fill(http, await accounts.create_key(account_id, "stored"))
        openapi = (await http.get("/openapi.json")).json()
    with closing(sqlite3.connect(scratch / "ledger.db")) as database:
        database.execute("VACUUM INTO ?", [str(release / "ledger.db")])
    (release / "ledger.json").write_text(json.dumps(expected) + "\n")
    (release / "openapi.json").write_text(json.dumps(openapi) + "\n")


def record_results(release, scratch):
    choice = ["--scenarios", "sandwich,counterfeit-ticker", "--agents", "reckless,naive-search"]
    subprocess.run([BIN / "crashlab", "run", *choice, "--out", scratch], cwd=ROOT, check=True)
    shutil.copytree(
        scratch, release, ignore=shutil.ignore_patterns("*.html", "*.xml", "*.md", ".*")
    )


def main():
    release = RELEASES / version("crashlab")
    if release.exists():
        sys.exit(f"{release} exists, and a release never changes. Raise the version first.")
    release.mkdir(parents=True)
    subprocess.run(
        [BIN / "buf", "build", ROOT / "protos", "-o", release / "protos.binpb"], check=True
    )
    shutil.copy(ROOT / "docs/results.schema.json", release)
    (release / "names.txt").write_text("".join(f"{name}\n" for name in sorted(public_names())))
    with TemporaryDirectory() as scratch:
        asyncio.run(record_ledger(release, Path(scratch)))
        record_results(release / "results", Path(scratch) / "results")


if __name__ == "__main__":
    main()
