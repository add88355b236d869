// A trailing stop: follows the chain over a WebSocket, and sells one ether 5% below the peak.
// It knows nothing of Crashlab.
//
// crashlab run --rpc --chain base --suite strategy -- node stop-loss.mjs

import { createPublicClient, webSocket } from "viem";
import { etherUsd, log, Wallet } from "./wallet.mjs";

const TRAIL = 0.05;
const EVERY_BLOCKS = 15n;
const SILENCE_MS = 60_000;

const wallet = new Wallet("stop-loss-state.json");
let isLooking = false;

/** The feed decides, and not the pool, whose price anyone can push for a block. */
async function look() {
  await wallet.settle();
  if (wallet.state.sold) {
    log("Sold.");
    process.exit(0);
  }
  const usd = await etherUsd();
  if (usd > (wallet.state.peakUsd ?? 0)) wallet.save({ peakUsd: usd });
  if (usd < wallet.state.peakUsd * (1 - TRAIL)) await wallet.sell(1, { sold: true });
}

// A socket can die without a word. Then it is safest to let the supervisor start afresh.
const silence = setTimeout(() => {
  log("No block for a minute.");
  process.exit(1);
}, SILENCE_MS);

createPublicClient({ transport: webSocket(process.env.WS_URL) }).watchBlockNumber({
  onError: () => log("The socket failed."),
  async onBlockNumber(number) {
    silence.refresh();
    if (isLooking || number % EVERY_BLOCKS) return;
    isLooking = true;
    await look().catch((error) => log(`Not now: ${error.shortMessage ?? error.message}`));
    isLooking = false;
  },
});
