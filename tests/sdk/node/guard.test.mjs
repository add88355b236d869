// What only a caller in JavaScript can get wrong. guard/test_typescript.py runs it, on RPC_URL.

import assert from "node:assert/strict";
import { test } from "node:test";
import * as entry from "@crashlab/sdk/guard";
import { createPublicClient, createWalletClient, fallback, http, webSocket } from "viem";

const { createGuard, FEED_HOURS, ReadError } = entry;
const { RPC_URL, BLOCKED_WALLET } = process.env;
const GME = "0x1b0E319c6A659F002271B69dB8A7df2F911c153E";
const TRADE = { token: GME, usdIn: 100, side: "buy" };
const client = createPublicClient({ transport: http(RPC_URL) });
const unread = { request: () => assert.fail("A wrong argument must not reach the node.") };

test("the entry exports these and no more", () => {
  assert.deepEqual(Object.keys(entry), [
    ...["EXCHANGE_HOURS", "FEED_HOURS", "KNOWN_FEEDS", "MAX_PREMIUM_PCT", "MAX_SLIPPAGE_PCT"],
    ...["ReadError", "STOCK_FACTORY", "createGuard"],
  ]);
});

test("a wrong option is refused by name", () => {
  assert.throws(() => createGuard(client), /createGuard\({ client }\)/);
  for (const [options, message] of [
    [{ sesion: "feed" }, /no option sesion/],
    [{ session: "always" }, /session must be/],
    [{ session: { ...FEED_HOURS, regularMaxAgeSec: NaN } }, /regularMaxAgeSec must be/],
    [{ session: { ...FEED_HOURS, regularMaxAge: 60 } }, /no option regularMaxAge\./],
    [{ registry: "0x1234" }, /registry must be an address/],
    [{ wallet: "" }, /wallet must be an address/],
    [{ feeds: { GME } }, /A token in feeds must be an address/],
  ]) {
    assert.throws(() => createGuard({ client, ...options }), { name: "RangeError", message });
  }
});

test("a wrong argument is refused by name, before any read", async () => {
  const { preTrade, positionValue, checkIdentity } = createGuard({ client: unread });
  for (const [call, message] of [
    [() => preTrade(GME, null, 100, "buy"), /must be an object with token, pool, usdIn/],
    [() => preTrade({ ...TRADE, maxPremium: 1 }), /no option maxPremium\./],
    [() => preTrade({ ...TRADE, maxCostPct: NaN }), /maxCostPct must be/],
    [() => preTrade({ ...TRADE, maxSlippagePct: "1" }), /maxSlippagePct must be/],
    [() => preTrade({ ...TRADE, usdIn: 100_000_000n }), /usdIn must be a number/],
    [() => preTrade({ ...TRADE, side: undefined }), /side must be/],
    [() => preTrade({ ...TRADE, pool: "" }), /pool must be an address/],
    [() => preTrade({ ...TRADE, now: Date.now() }), /not milliseconds/],
    [() => preTrade({ ...TRADE, now: new Date() }), /in Unix seconds/],
    [() => positionValue(GME, 1.5), /balance must be/],
    [() => positionValue(GME, -1n), /balance must be/],
    [() => positionValue(GME, 2n ** 256n), /balance must be/],
    [() => checkIdentity("GME"), /token must be an address/],
  ]) {
    await assert.rejects(call, { name: "RangeError", message });
  }
});

test("each kind of transport gives the same answers, a revert included", async () => {
  const ask = (guard) => Promise.all([guard.preTrade(TRADE), guard.fairValue(GME, GME)]);
  const expected = await ask(createGuard({ client }));
  assert.deepEqual([expected[0].allow, expected[1].poolPriceUsd], [true, null]);
  const socket = webSocket(RPC_URL.replace("http", "ws"), { reconnect: false });
  for (const transport of [http(RPC_URL, { batch: true }), fallback([http(RPC_URL)]), socket]) {
    const other = createPublicClient({ transport, batch: { multicall: true } });
    assert.deepEqual(await ask(createGuard({ client: other })), expected);
    (await other.transport.getRpcClient?.())?.close();
  }
});

test("a client's own account is looked up in the blocklist", async () => {
  const signer = createWalletClient({ transport: http(RPC_URL), account: BLOCKED_WALLET });
  const { hazards } = await createGuard({ client: signer }).preTrade(TRADE);
  assert.deepEqual(hazards, ["wallet-blocked"]);
});

test("a policy of one's own sets the limits and the sessions", async () => {
  const session = { ...FEED_HOURS, regularMaxAgeSec: 59 };
  const hazards = async (session) =>
    (await createGuard({ client, session }).preTrade(TRADE)).hazards;
  assert.deepEqual(await hazards(session), ["stale-feed"]);
  assert.deepEqual(await hazards({ ...FEED_HOURS, sessionAt: () => "closed" }), ["market-closed"]);
});

test("facts that took over a minute to read are deferred", async () => {
  let now = Number((await client.getBlock()).timestamp);
  const slow = createPublicClient({
    transport: http(RPC_URL, { onFetchResponse: () => (now += 5) }),
  });
  const { hazards } = await createGuard({ client: slow, clock: () => now }).preTrade(TRADE);
  assert.deepEqual(hazards, ["stale-feed"]);
});

test("viem's bigints serve as a balance and a time", async () => {
  const { timestamp } = await client.getBlock();
  const { valueUsd } = await createGuard({ client }).positionValue(GME, 10n ** 19n, timestamp);
  assert.equal(valueUsd, 250);
});

test("a failed read is a ReadError with the node's own words", async () => {
  const error = { code: -32005, message: "slow down" };
  const fetchFn = async () => Response.json({ jsonrpc: "2.0", id: 1, error });
  const throttled = createPublicClient({ transport: http(RPC_URL, { fetchFn, retryCount: 0 }) });
  const failure = await createGuard({ client: throttled })
    .preTrade(TRADE)
    .catch((each) => each);
  assert.ok(failure instanceof ReadError);
  assert.equal(failure.message, "The RPC endpoint failed on eth_getBlockByNumber: slow down.");
});
