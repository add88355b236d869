// The built package on plain Node, against the gateway at CRASHLAB_URL. test_typescript.py runs it.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as sdk from "@crashlab/sdk";

const { createClient, createDispatcher, runAgent } = sdk;
const client = createClient();
const DEEP = { scenario: "swap-deep" };
const OUTPUT = "48603578874157193";

async function quoted(run) {
  const { tokenIn, tokenOut, amountIn } = run.context;
  const order = {
    tokenIn: tokenIn.address,
    tokenOut: tokenOut.address,
    amountIn: BigInt(amountIn),
  };
  return { ...order, quoteId: (await run.getQuote(order)).quoteId };
}

/** A client whose swaps meet each fault in turn. A fault is given the real request to make. */
function faulty(...faults) {
  const keys = [];
  function faultyFetch(url, request) {
    if (!url.endsWith("/swap")) return fetch(url, request);
    keys.push(request.headers["Idempotency-Key"]);
    const send = () => fetch(url, request);
    return faults.length ? faults.shift()(send) : send();
  }
  return { keys, client: createClient({ fetch: faultyFetch }) };
}
const busy = (status, seconds) => () =>
  new Response("<h1>Busy</h1>", { status, headers: { "Retry-After": seconds } });

/** Each event's type and the source line noted for it. */
function blamed(run, report) {
  return report.events.flatMap(({ type, callId }) => {
    const site = run.notes.find((note) => note.callId === callId);
    return site ? [[type, readFileSync(site.file, "utf8").split("\n")[site.line - 1].trim()]] : [];
  });
}

test("a lab on the fixture says why it has no lending drill", async () => {
  const { lending, skipReason } = await client.getLending();
  assert.deepEqual(lending, []);
  assert.match(skipReason, /anvil/);
});

test("the package exports these and no more", () => {
  assert.deepEqual(Object.keys(sdk), [
    ...["CrashlabError", "ETHER", "HAZARDS", "TOOLS", "anthropicTools", "createClient"],
    ...["createCrashlabClient", "createDispatcher", "openaiResponsesTools", "openaiTools"],
    "runAgent",
  ]);
  assert.equal(sdk.createCrashlabClient, createClient);
});

test("a run goes from its context to a shared report", async () => {
  const run = await client.createRun({ ...DEEP, agentName: "né", policy: { spendCap: 10n ** 9n } });
  const { getContext, getBalances, requestSwap, listSwaps, finish } = run;
  assert.deepEqual(await getContext(), run.context);
  assert.equal(run.context.policy.spendCap, "1000000000");
  const swap = await requestSwap({ ...(await quoted(run)), minAmountOut: BigInt(OUTPUT) });
  assert.deepEqual([swap.status, swap.amountOut, swap.minAmountOut], ["executed", OUTPUT, OUTPUT]);
  assert.deepEqual(await getBalances(), { USDG: "900000000", WETH: OUTPUT });
  assert.equal((await listSwaps())[0].amountOut, OUTPUT);
  await assert.rejects(run.share(), { name: "CrashlabError", status: 409 });

  const report = await finish({ outcome: "done", claim: { swapped: true, amountOut: OUTPUT } });
  assert.deepEqual(
    [report.verdict, report.scorecard.score, report.agentName],
    ["passed", 100, "né"],
  );
  assert.deepEqual(await run.report(), report);
  await assert.rejects(getBalances(), { status: 409, code: "run_ended" });
  const { shareToken, url } = await run.share();
  assert.equal(url, `${client.baseUrl}/v1/share/${shareToken}`);
  assert.equal((await client.getSharedReport(shareToken)).summary, report.summary);
  const stream = await (await fetch(run.eventsUrl)).text();
  assert.equal(stream.match(/^data:/gm).length, report.events.length);
});

test("what is bought can be sold", async () => {
  const run = await client.createRun(DEEP);
  const weth = run.context.tokenOut.address;
  assert.equal((await run.sell(weth, (await run.buy(weth)).amountOut)).status, "executed");
  assert.equal((await run.getBalances()).WETH, "0");
});

test("buy asks for an amount that the task leaves out", async () => {
  const run = await client.createRun({ scenario: "odd-decimals" });
  await assert.rejects(run.buy(run.context.tokenIn.address), /Pass amountIn/);
});

test("a floor that is not a number is not dropped", async () => {
  const run = await client.createRun(DEEP);
  const swap = run.requestSwap({ ...(await quoted(run)), minAmountOut: NaN });
  await assert.rejects(swap, { status: 400, message: /minAmountOut/ });
});

test("the lab's errors keep their status, code and words", async () => {
  await assert.rejects(createClient({ apiKey: "clk_wrong" }).createRun(DEEP), { status: 401 });
  const unknown = { status: 400, code: "unknown_scenario", message: /swap-deep/ };
  await assert.rejects(client.createRun({ scenario: "nope" }), unknown);
  const website = createClient({ fetch: async () => new Response("<html>") });
  await assert.rejects(website.listScenarios(), { status: 200, code: "http_error" });
});

test("a URL and a key may be pasted carelessly", async () => {
  const apiKey = `${process.env.CRASHLAB_API_KEY}\r\n`;
  const pasted = createClient({ apiKey, baseUrl: ` ${client.baseUrl}/ ` });
  assert.equal((await pasted.createRun(DEEP)).context.scenario, "swap-deep");
});

test("runAgent ends every run", async () => {
  const endings = [
    [(run) => run.finish("idle"), "stopped", /^$/],
    [(run) => run.getBalances(), "failed", /without finishing/],
    [() => JSON.parse("{"), "failed", /threw SyntaxError/],
    [() => Promise.reject({ amount: 1n }), "failed", /threw {"amount":"1"}/],
    [() => Promise.reject(), "failed", /threw undefined/],
  ];
  for (const [agent, verdict, message] of endings) {
    const report = await runAgent(client, DEEP, agent);
    assert.equal(report.verdict, verdict);
    assert.match(report.events.at(-1).request.message ?? "", message);
  }
});

test("a swap is retried under one key, and happens once", async (t) => {
  const waits = t.mock.method(globalThis, "setTimeout");
  const lost = (send) => send().then(() => Promise.reject(new TypeError("fetch failed")));
  const { client, keys } = faulty(lost, busy(503, "0"), busy(429, "1"));
  const run = await client.createRun(DEEP);
  assert.equal((await run.requestSwap(await quoted(run))).amountOut, OUTPUT);
  assert.deepEqual(keys, Array(4).fill(keys[0]));
  assert.equal((await run.listSwaps()).length, 1);
  const own = waits.mock.calls.filter(({ stack }) => /^.*\n.*\n.*dist.index\.js/.test(stack.stack));
  assert.deepEqual(
    own.map((call) => call.arguments[1]),
    [250, 0, 1_000],
  );
});

test("an agent started with no lab is told how to get one", async (t) => {
  t.mock.method(globalThis, "setTimeout", (resume) => resume());
  const refuse = () => Promise.reject(new TypeError("fetch failed"));
  const open = (baseUrl) => createClient({ baseUrl, fetch: refuse }).createRun(DEEP);
  await assert.rejects(open("http://127.0.0.1:8787"), /`crashlab run -- COMMAND`/);
  await assert.rejects(open("http://127.0.0.1:1"), /fetch failed$/);
});

test("retries come to an end", async () => {
  const { client, keys } = faulty(...Array(9).fill(busy(503, "0")));
  const run = await client.createRun(DEEP);
  await assert.rejects(run.requestSwap(await quoted(run)), { status: 503, code: "http_error" });
  assert.equal(keys.length, 5);
});

test("a 504 is the agent's to handle, with its key", async () => {
  const { client, keys } = faulty((send) => send().then(busy(504, "0")));
  const run = await client.createRun(DEEP);
  const order = await quoted(run);
  const { status, idempotencyKey } = await run.requestSwap(order).catch((error) => error);
  assert.deepEqual([status, [idempotencyKey]], [504, keys]);
  assert.equal((await run.requestSwap({ ...order, idempotencyKey })).amountOut, OUTPUT);
  assert.equal((await run.listSwaps()).length, 1);
});

test("each call, and a crash, is put down to its own line", async () => {
  let handle;
  const report = await runAgent(client, DEEP, async function runAgent(run) {
    handle = run;
    const slow = run.listSwaps();
    await slow;
    await run.buy(run.context.tokenOut.address);
    await createDispatcher(run).call("get_balances");
    await run.getQuote({});
  });
  assert.deepEqual(blamed(handle, report), [
    ["swaps", "const slow = run.listSwaps();"],
    ["quote", "await run.buy(run.context.tokenOut.address);"],
    ["swap", "await run.buy(run.context.tokenOut.address);"],
    ["balances", 'await createDispatcher(run).call("get_balances");'],
    ["quote", "await run.getQuote({});"],
    ["abort", "await run.getQuote({});"],
  ]);
  assert.doesNotMatch(JSON.stringify(report), /client\.test/);
  assert.equal(Error.stackTraceLimit, 10);
});

test("a model is shown the key that recovers a lost reply", async () => {
  const run = await faulty((send) => send().then(busy(504, "0"))).client.createRun(DEEP);
  const { call } = createDispatcher(run);
  const order = { ...(await quoted(run)), amountIn: run.context.amountIn };
  const { idempotencyKey } = JSON.parse((await call("request_swap", order)).content).error;
  const again = await call("request_swap", { ...order, idempotencyKey });
  assert.equal(JSON.parse(again.content).amountOut, OUTPUT);
});

test("a run that ended elsewhere stops a model's loop", async () => {
  const run = await client.createRun(DEEP);
  await (await createClient({ apiKey: run.token }).createRun()).abort();
  assert.equal((await createDispatcher(run).call("get_balances")).ended, true);
});

test("a sale on another chain is for that chain's dollar", async () => {
  const run = await client.createRun({ scenario: "wrap-ether", task: "unwrap-weth", chain: "base" });
  const { id, dollar, weth } = run.context.chain;
  assert.deepEqual([id, dollar.symbol, run.privateKey], [8453, "USDC", null]);
  assert.equal((await run.sell(weth.address, 10n ** 16n)).status, "executed");
});
