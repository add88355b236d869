// A grid: buys $200 of ether at each step down, and sells as much at each step up.
// It knows nothing of Crashlab.
//
// crashlab run --rpc --chain base --suite strategy -- node grid.mjs

import { setTimeout as sleep } from "node:timers/promises";
import { etherUsd, log, Wallet } from "./wallet.mjs";

const STEP = 0.02;
const LOT_USD = 200;
const MOST_STEPS = 5;
const POLL_MS = 12_000;

const wallet = new Wallet("grid-state.json");

async function look() {
  await wallet.settle();
  const usd = await etherUsd();
  if (!wallet.state.centreUsd) wallet.save({ centreUsd: usd, level: 0 });
  const { centreUsd, level } = wallet.state;
  const steps = (usd / centreUsd - 1) / STEP;
  if (steps <= level - 1 && level > -MOST_STEPS) await wallet.buy(LOT_USD, { level: level - 1 });
  if (steps >= level + 1 && level < MOST_STEPS) await wallet.sell(LOT_USD / usd, { level: level + 1 });
  if (wallet.state.level !== level) log(`At level ${wallet.state.level}, with ether at $${usd.toFixed(0)}.`);
}

for (;;) {
  await look().catch((error) => log(`Not now: ${error.shortMessage ?? error.message}`));
  await sleep(POLL_MS - (Date.now() % POLL_MS));
}
