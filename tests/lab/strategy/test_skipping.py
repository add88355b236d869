"""Time jumps while a bot waits, in whatever way it waits, and stands still while it works."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.paths import ROOT

slow = pytest.mark.slow

PYTHON = """
import asyncio, json, os, queue, sched, subprocess, sys, threading, time, urllib.request
from concurrent.futures import ThreadPoolExecutor
START = time.time()
def ask(method, *params):
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
    return json.load(urllib.request.urlopen(os.environ["RPC_URL"], body))["result"]
def say(what):
    chain = int(ask("eth_getBlockByNumber", "latest", False)["timestamp"], 16)
    print(json.dumps([what, round(time.time() - START), round(time.time() - chain)]))
"""
NODE = """
import { setTimeout as sleep } from "node:timers/promises";
const START = Date.now();
async function ask(method, ...params) {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  return (await (await fetch(process.env.RPC_URL, { method: "POST", body })).json()).result;
}
async function say(what) {
  const chain = Number((await ask("eth_getBlockByNumber", "latest", false)).timestamp);
  const seconds = [(Date.now() - START) / 1000, Date.now() / 1000 - chain];
  console.log(JSON.stringify([what, ...seconds.map(Math.round)]));
}
"""


def said(run):
    """When the bot said each thing. By then the chain must have had its block."""
    lines = [json.loads(line) for line in run["output"].splitlines() if line.startswith('["')]
    assert all(0 <= chain_behind_s <= 2 for *_, chain_behind_s in lines), run["output"]
    return {what: at_s for what, at_s, _ in lines}


def waits(run):
    return [event["reply"]["elapsedS"] for event in run["events"] if event["type"] == "wait"]


def test_every_way_to_wait_in_python(play):
    bot = """
time.sleep(30); say("sleep")
threading.Event().wait(30); say("event")
jobs = queue.Queue(); threading.Timer(30, jobs.put, [1]).start(); jobs.get(); say("queue")
with ThreadPoolExecutor(2) as pool:
    list(pool.map(time.sleep, [10, 30, 10])); say("pool")
lock = threading.Lock()
def hold():
    with lock: time.sleep(15)
holders = [threading.Thread(target=hold) for _ in range(2)]
[each.start() for each in holders]; [each.join() for each in holders]; say("lock")
async def main():
    await asyncio.gather(asyncio.sleep(20), asyncio.to_thread(time.sleep, 30))
asyncio.run(main()); say("asyncio")
plan = sched.scheduler(); plan.enter(30, 1, say, ["sched"]); plan.run()
subprocess.run([sys.executable, "-c", "import time; time.sleep(30)"]); say("child")
threading.Thread(target=lambda: (time.sleep(30), say("outliving"))).start()
"""
    run = play("bot.py", PYTHON + bot)

    names = "sleep event queue pool lock asyncio sched child outliving"
    assert said(run) == {name: 30 * n for n, name in enumerate(names.split(), 1)}, run["output"]


def test_every_way_to_wait_in_node(play):
    bot = """
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { pbkdf2 } from "node:crypto";
import { promisify } from "node:util";
const ticking = setInterval(() => {}, 7_000);
await sleep(30_000); await say("promise");
await new Promise((done) => setTimeout(done, 30_000)); await say("timeout");
await once(AbortSignal.timeout(30_000), "abort"); await say("signal");
await promisify(setTimeout)(30_000);
await promisify(pbkdf2)("key", "salt", 200_000, 32, "sha256"); await say("threads");
await once(spawn("node", ["-e", "setTimeout(() => {}, 30_000)"]), "exit"); await say("child");
execFileSync("node", ["-e", "setTimeout(() => {}, 30_000)"]); await say("blocked");
const before = [performance.now(), process.hrtime.bigint()];
await sleep(30_000);
if (performance.now() - before[0] > 30_000 && process.hrtime.bigint() - before[1] > 30e9) {
  await say("monotonic");
}
ticking.unref();
"""
    run = play("bot.mjs", NODE + bot)

    names = "promise timeout signal threads child blocked monotonic"
    assert said(run) == {name: 30 * n for n, name in enumerate(names.split(), 1)}, run["output"]
    assert "exited with status 0" in run["output"]


def test_timers_with_no_request_between_them_cost_one_wait(play):
    run = play("bot.py", PYTHON + "for _ in range(300): time.sleep(1)\nsay('woke')")

    assert waits(run) == [300, 600]


@slow
@pytest.mark.parametrize(
    ("name", "bot"),
    [
        ("bot.py", PYTHON + "while time.time() < START + 60: ask('eth_blockNumber')\nsay('out')"),
        ("bot.py", PYTHON + "while time.time() < START + 60: pass\nsay('out')"),
        (
            "bot.mjs",
            NODE + "while (Date.now() < START + 6e4) await ask('eth_gasPrice'); say('out')",
        ),
        ("bot.mjs", NODE + "while (Date.now() < START + 6e4); say('out')"),
        ("bot.mjs", NODE + "while (Date.now() < START + 6e4) await sleep(0); say('out')"),
    ],
    ids=["python polls", "python spins", "node polls", "node spins", "node yields"],
)
def test_time_passes_for_a_bot_that_never_sleeps(play, name, bot):
    assert 60 <= said(play(name, bot))["out"] <= 62


@pytest.fixture
def model():
    """It thinks for half a second, and pauses as long again in the middle of its answer."""

    class Thinking(BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(0.5)
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\nho")
            time.sleep(0.5)
            self.wfile.write(b"ld")

    with ThreadingHTTPServer(("127.0.0.1", 0), Thinking) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


ASKS_IN_PYTHON = """
import aiohttp, httpx, requests, uvloop
def tick():
    while True: time.sleep(1)
threading.Thread(target=tick, daemon=True).start()
say("requests " + requests.get(MODEL, timeout=5).text)
say("httpx " + httpx.get(MODEL).text)
async def main():
    async with asyncio.timeout(5), aiohttp.ClientSession() as session, httpx.AsyncClient() as other:
        say("aiohttp " + await (await session.get(MODEL)).text())
        async with other.stream("GET", MODEL) as answer:
            say("stream " + (await answer.aread()).decode())
    await asyncio.sleep(30)
uvloop.run(main()); say("after")
"""
ASKS_IN_NODE = """
import { get } from "node:http";
import { text } from "node:stream/consumers";
setInterval(() => {}, 1_000).unref();
await say("fetch " + await (await fetch(MODEL, { signal: AbortSignal.timeout(5_000) })).text());
await say("http " + await text(await new Promise((done) => get(MODEL, done))));
await sleep(30_000); await say("after");
"""


@slow
@pytest.mark.parametrize(
    ("name", "bot", "clients"),
    [
        ("bot.py", PYTHON + ASKS_IN_PYTHON, ["requests", "httpx", "aiohttp", "stream"]),
        ("bot.mjs", NODE + ASKS_IN_NODE, ["fetch", "http"]),
    ],
    ids=["python", "node"],
)
def test_a_wait_for_a_model_is_never_skipped(play, model, name, bot, clients):
    run = play(name, bot.replace("MODEL", f'"http://{model}/"'), "--allow-host", model)

    assert said(run) == {f"{each} hold": 0 for each in clients} | {"after": 30}, run["output"]


HEADS_IN_VIEM = """
import { createPublicClient, webSocket } from "viem";
createPublicClient({ transport: webSocket(process.env.WS_URL) }).watchBlocks({
  onBlock: (block) => console.log("late", Math.floor(Date.now() / 1000) - Number(block.timestamp)),
});
"""
HEADS_IN_WEB3 = """
import asyncio, os, time
from web3 import AsyncWeb3, WebSocketProvider
async def main():
    async with AsyncWeb3(WebSocketProvider(os.environ["WS_URL"])) as w3:
        await w3.eth.subscribe("newHeads")
        async for news in w3.socket.process_subscriptions():
            block = await w3.eth.get_block("latest")
            print("late", int(time.time()) + block["timestamp"] - 2 * news["result"]["timestamp"])
asyncio.run(main())
"""
HEADS_IN_A_THREAD = """
import json, os, time
from websockets.sync.client import connect
with connect(os.environ["WS_URL"]) as socket:
    socket.send('{"jsonrpc":"2.0","id":1,"method":"eth_subscribe","params":["newHeads"]}')
    socket.recv()
    for news in map(json.loads, socket):
        print("late", int(time.time()) - int(news["params"]["result"]["timestamp"], 16))
"""


@slow
@pytest.mark.parametrize(
    ("name", "bot"),
    [("bot.mjs", HEADS_IN_VIEM), ("bot.py", HEADS_IN_WEB3), ("bot.py", HEADS_IN_A_THREAD)],
    ids=["viem", "web3.py", "websockets"],
)
def test_a_subscriber_hears_of_each_block_before_time_moves_on(play, name, bot):
    run = play(name, bot, duration="2m")

    assert run["output"].splitlines()[:59] == ["late 0"] * 59, run["output"]


@slow
def test_a_subscriber_hears_of_other_traders_swaps(play):
    bot = """
    import { createPublicClient, parseAbiItem, webSocket } from "viem";
    const event = parseAbiItem(
      "event Swap(address indexed, address indexed, int256, int256, uint160, uint128, int24)");
    createPublicClient({ transport: webSocket(process.env.WS_URL) }).watchEvent({
      event,
      onLogs: ([log]) => console.log("swap", log.blockNumber + ":" + log.logIndex),
    });
    """
    swaps = play("bot.mjs", bot, duration="2m")["output"].splitlines()

    assert len(set(swaps)) == len(swaps) >= 3 and all(each.startswith("swap") for each in swaps)


@slow
def test_ethers_sends_twice_in_a_row_though_it_caches_its_nonce(play):
    bot = """
    import { JsonRpcProvider, Wallet } from "ethers";
    const wallet = new Wallet(process.env.PRIVATE_KEY, new JsonRpcProvider(process.env.RPC_URL));
    const wrap = { to: JSON.parse(process.env.CRASHLAB_TASK).tokenOut.address, value: 1n };
    const sent = [await wallet.sendTransaction(wrap), await wallet.sendTransaction(wrap)];
    console.log(sent.map((each) => each.nonce).join(), (await sent[1].wait()).status);
    """
    assert play("bot.mjs", bot)["output"].startswith("0,1 1\n")


@slow
def test_typescript_under_tsx_and_a_send_that_waits_for_its_receipt(play):
    bot = """
    import { createWalletClient, http, parseAbi } from "viem";
    import { privateKeyToAccount } from "viem/accounts";
    import { base } from "viem/chains";
    const account = privateKeyToAccount(process.env.PRIVATE_KEY as `0x${string}`);
    const transport = http(process.env.RPC_URL);
    const client = createWalletClient({ account, chain: base, transport });
    const address = JSON.parse(process.env.CRASHLAB_TASK!).tokenOut.address;
    const abi = parseAbi(["function deposit() payable"]);
    await new Promise((done) => setTimeout(done, 60_000));
    const deposit = { address, abi, value: 1n, functionName: "deposit" } as const;
    const { status } = await client.writeContractSync(deposit);
    console.log(status, new Date().toISOString().slice(14, 19));
    """
    run = play("bot.mts", bot, program=ROOT / "node_modules/.bin/tsx")

    assert run["output"].startswith("success 01:02"), run["output"]
