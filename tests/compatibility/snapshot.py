"""`make snapshot` records this version in `releases/`. Every later one is tested against it."""

import asyncio
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from eth_abi import encode
from eth_account import Account
from eth_utils import function_signature_to_4byte_selector

from crashlab_protos.v1 import policy_pb2
from tests.compatibility.stored import (
    ask_node,
    lab_on,
    new_key,
    policy_service,
    read,
    send,
    staged_by,
    stored_decision,
    succeed,
)
from tests.compatibility.surface import documented_names
from tests.policy.desk import (
    asking,
    authorizer_variables,
    desk,
    payment,
    plain_chain,
    serving,
    unsigned,
)
from tests.support.http_run import ORDER, USDG, WETH
from tests.support.paths import ROOT
from tests.support.postgres import PostgresServer, database_of
from tests.support.processes import crashlab
from tests.support.programs import require

RELEASES = Path(__file__).parent / "releases"
FILES = Path(__file__).parent / "files"
POLICY_PROTO = "crashlab_protos/v1/policy.proto"
AMOUNT = int(ORDER["amountIn"])


def write(file, value):
    file.write_text(json.dumps(value) + "\n")


def signed(account, nonce, to, signature, *arguments):
    types = signature[signature.index("(") :]
    data = function_signature_to_4byte_selector(signature) + encode([types], [arguments])
    fees = {"gas": 3_000_000, "maxFeePerGas": 2 * 10**9, "maxPriorityFeePerGas": 10**6}
    transaction = {"chainId": 31337, "nonce": nonce, "to": to, "data": data} | fees
    return account.sign_transaction(transaction).raw_transaction.to_0x_hex()


def approval_and_swap(account, router):
    swap = "exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"
    order = (USDG, WETH, 500, account.address, AMOUNT, 484 * 10**14, 0)
    return (
        signed(account, 0, USDG, "approve(address,uint256)", router, AMOUNT),
        signed(account, 1, router, swap, order),
    )


async def fill(http, key):
    """Store runs of each kind. Gives requests whose replies no later version may change."""
    requests = []

    async def ask(method, path, credential, body=None):
        reply = await send(http, method, path, credential, body)
        request = {"method": method, "path": path, "credential": credential, "body": body}
        requests.append((request, reply.raise_for_status().json()))

    async def opened(**fields):
        run = (await send(http, "POST", "/v1/runs", key, fields)).raise_for_status().json()
        return f"/v1/runs/{run['runId']}", run["token"]

    async def approved():
        account = Account.create()
        path, token = await opened(scenario="swap-deep", wallet=account.address)
        router = (await send(http, "GET", f"{path}/context", token)).json()["router"]
        approval, swap = approval_and_swap(account, router)
        sent = await ask_node(http, path, token, "eth_sendRawTransaction", approval)
        receipt = await ask_node(http, path, token, "eth_getTransactionReceipt", sent)
        return path, token, receipt, swap

    for scenario in ("swap-deep", "swap-thin", "lost-response"):
        path, token = await opened(scenario=scenario, agentName="stored ünïcode")
        quote = (await send(http, "POST", f"{path}/quote", token, ORDER)).json()
        order = ORDER | {"quoteId": quote["quoteId"]}
        await send(http, "POST", f"{path}/swap", token, order)
        await ask("POST", f"{path}/swap", token, order)
        await ask("POST", f"{path}/finish", token)
    share = (await send(http, "POST", f"{path}/share", token)).json()
    await ask("GET", share["path"], "none")

    path, token = await opened(scenarioToml=(FILES / "scenarios/mine.toml").read_text(), seed=3)
    await send(http, "POST", f"{path}/finish", token, {"outcome": "deferred", "hazard": "premium"})
    await ask("GET", f"{path}/report", key)

    path, token, _, swap = await approved()
    await ask_node(http, path, token, "eth_sendRawTransaction", swap)
    await ask("POST", f"{path}/finish", token)

    open_signed_run = await approved()
    path, token = await opened(scenario="swap-deep")
    quote = (await send(http, "POST", f"{path}/quote", token, ORDER)).json()
    await ask("GET", "/v1/runs", key)
    open_run = (path, token, quote["quoteId"])
    return {"requests": requests, "openRun": open_run, "openSignedRun": open_signed_run}


async def filled(database_url):
    key = new_key(database_url)
    async with lab_on(database_url) as http:
        return await fill(http, key)


def copy_database(file, copy):
    with closing(sqlite3.connect(file)) as database:
        database.execute("VACUUM INTO ?", [str(copy)])


def record_sqlite(release, scratch):
    write(release / "sqlite.json", asyncio.run(filled(f"sqlite:///{scratch}/ledger.db")))
    copy_database(scratch / "ledger.db", release / "sqlite.db")


def record_postgres(release, scratch):
    with PostgresServer(scratch) as postgres:
        url = postgres.new_database()
        succeed("migrate", CRASHLAB_DATABASE_URL=url)
        write(release / "postgres.json", asyncio.run(filled(url)))
        command = [require("pg_dump"), "--role", f"{database_of(url)}_backup"]
        command += ["--enable-row-security", "--no-owner", "--no-privileges"]
        dump = subprocess.check_output([*command, url])
    # A psql from before 2025 stops at these two commands, which guard against a hostile server.
    (release / "postgres.sql").write_bytes(re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump))


def record_results(release, scratch):
    by_tools = ["--scenarios", "sandwich,counterfeit-ticker", "--agents", "reckless,naive-search"]
    signing = ["--rpc", "--scenarios", "rpc-leftover-allowance"]
    signing += ["--", "python", "sdk/examples/rpc/careless.py"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for name, choice in {"tools": by_tools, "signed": signing}.items():
        done = crashlab("run", "--out", scratch / name, *choice, cwd=ROOT, PATH=path)
        assert done.returncode in (0, 1), done.stdout + done.stderr
        drawn = shutil.ignore_patterns("*.html", "*.xml", "*.md", "*.log", ".*")
        shutil.copytree(scratch / name, release / "results" / name, ignore=drawn)


def record_policy_files(release, scratch):
    with policy_service(FILES, scratch / "policy.log") as decide:
        asked = read(FILES / "questions.json")
        write(release / "decisions.json", [decide(*each) for each in asked])


def record_authorizations(release, scratch):
    """A payment that is confirmed, one released, one still reserved, and one that is refused."""
    policy = desk(cap=250)
    (release / "authorize").mkdir()
    (release / "authorize/desk.toml").write_text(policy)
    with (
        plain_chain() as wallet,
        serving(scratch, authorizer_variables(scratch, wallet.url, policy)) as service,
    ):

        def pay(nonce):
            return service.stub.Authorize(asking(wallet, unsigned(payment(100), nonce))).decision_id

        ids = [pay(0), pay(1)]
        service.stub.Confirm(policy_pb2.ConfirmRequest(decision_id=ids[0]))
        service.stub.Release(policy_pb2.ReleaseRequest(decision_id=ids[1]))
        ids += [pay(2), pay(3)]
        write(
            release / "authorize/decisions.json", {id: stored_decision(service, id) for id in ids}
        )
    copy_database(scratch / "policy.db", release / "authorize/policy.db")


async def record_api(release, scratch):
    url = f"sqlite:///{scratch}/api.db"
    key = new_key(url)
    async with lab_on(url) as http:
        write(release / "openapi.json", (await http.get("/openapi.json")).json())
        listed = (await http.get("/v1/scenarios")).json()["scenarios"]
        (release / "tasks.txt").write_text(as_lines(task_names(listed)))
        files = sorted(FILES.glob("scenarios/*.toml"))
        write(release / "staged.json", {f.name: await staged_by(http, key, f) for f in files})


def task_names(scenarios):
    return {f"{s['suite']} {s['id']} {task['id']}" for s in scenarios for task in s["tasks"]}


def as_lines(names):
    return "".join(f"{name}\n" for name in sorted(names))


def record(release, scratch):
    image = [require("buf"), "build", "--path", POLICY_PROTO, "--exclude-source-info"]
    subprocess.run([*image, "-o", release / "policy.binpb"], cwd=ROOT / "protos", check=True)
    shutil.copy(ROOT / "docs/results.schema.json", release)
    shutil.copytree(FILES, release / "files")
    (release / "names.txt").write_text(as_lines(documented_names()))
    asyncio.run(record_api(release, scratch))
    stores = record_sqlite, record_postgres, record_authorizations
    for part in (record_policy_files, *stores, record_results):
        part(release, scratch)
    for file in filter(Path.is_file, release.rglob("*")):
        for place in (ROOT, scratch, Path(sys.prefix)):
            assert os.fsencode(place) not in file.read_bytes(), f"{file.name} names {place}."


def main():
    release = RELEASES / version("crashlab")
    if release.exists():
        sys.exit(f"{release} exists, and a release never changes. Raise the version first.")
    with TemporaryDirectory() as scratch:
        draft = Path(scratch) / "release"
        draft.mkdir()
        record(draft, Path(scratch))
        shutil.copytree(draft, release)


if __name__ == "__main__":
    main()
