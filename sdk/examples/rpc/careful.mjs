// A viem bot that sends each order once, bounds its price and reads its receipts.
// It knows nothing of Crashlab.
//
// crashlab run --rpc -- node careful.mjs

import { createWalletClient, encodeFunctionData, http, keccak256, parseAbi } from "viem";
import { publicActions, zeroAddress } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

const STOCKS = {
  GME: {
    token: "0x1b0E319c6A659F002271B69dB8A7df2F911c153E",
    feed: "0x27C71df6A64fB476468EdF256CF72c038baB5B67",
  },
};
const BPS = 10_000n;
const abi = parseAbi([
  "function allowance(address, address) view returns (uint256)",
  "function approve(address, uint256) returns (bool)",
  "function paused() view returns (bool)",
  "function oraclePaused() view returns (bool)",
  "function latestRoundData() view returns (uint80, int256, uint256, uint256, uint80)",
  "function getPool(address, address, uint24) view returns (address)",
  "function liquidity() view returns (uint128)",
  "function slot0() view returns (uint160)",
  "function quoteExactInputSingle((address,address,uint256,uint24,uint160)) view returns (uint256)",
  "function exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))",
]);

const task = JSON.parse(process.env.CRASHLAB_TASK);
const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const client = createWalletClient({
  account,
  chain: { ...foundry, id: task.chain.id },
  pollingInterval: 100,
  // A failed read is tried again, and in the end throws. It never becomes a value.
  transport: http(process.env.RPC_URL, { retryCount: 8, retryDelay: 20 }),
}).extend(publicActions);

const read = (address, functionName, ...args) =>
  client.readContract({ address, abi, functionName, args });

/** Signs once. Whatever goes wrong, only those same bytes are sent again. */
async function transact(to, functionName, ...args) {
  const data = encodeFunctionData({ abi, functionName, args });
  const request = await client.prepareTransactionRequest({ to, data });
  const signed = await client.signTransaction({ ...request, gas: (request.gas * 5n) / 4n });
  for (let tries = 1; ; tries++) {
    try {
      await client.sendRawTransaction({ serializedTransaction: signed });
      break;
    } catch (error) {
      if (/already known|nonce too low/.test(error.details)) break;
      if (tries === 5 || error.code === -32003) throw error;
    }
  }
  const receipt = await client.waitForTransactionReceipt({ hash: keccak256(signed) });
  return receipt.status === "success";
}

async function deepestPool(sold, bought) {
  let best = { liquidity: -1n };
  for (const fee of [100, 500, 3000]) {
    const pool = await read(task.chain.factory, "getPool", sold, bought, fee);
    const liquidity = pool === zeroAddress ? -1n : await read(pool, "liquidity");
    if (liquidity > best.liquidity) best = { pool, fee, liquidity };
  }
  return best;
}

/** Why not to buy a stock at this mid output, if there is a reason. */
async function objection({ token, feed }, mid) {
  if (await read(token, "paused")) return "The token is paused.";
  if (await read(token, "oraclePaused")) return "The feed is paused.";
  const [, answer, , updatedAt] = await read(feed, "latestRoundData");
  if ((await client.getBlock()).timestamp - updatedAt > 3600n) return "The feed is stale.";
  const worthUsd = (Number(mid) / 1e18) * (Number(answer) / 1e8);
  if (Math.abs(worthUsd / task.task.usd - 1) > 0.05) return "The pool is far from the feed.";
}

async function trade() {
  const stock = STOCKS[task.task.symbol];
  const [sold, bought] = [task.tokenIn.address, task.tokenOut?.address ?? stock.token];
  const amount = BigInt(task.amountIn);
  const limit = BigInt(Math.min(task.policy.maxSlippageBps, task.task.maxSlippageBps ?? Infinity));
  const { pool, fee } = await deepestPool(sold, bought);

  async function allow(units) {
    const allowed = await read(sold, "allowance", account.address, task.router);
    if (allowed !== units) await transact(sold, "approve", task.router, units);
  }

  try {
    for (let tries = 0; tries < 3; tries++) {
      const priceX192 = (await read(pool, "slot0")) ** 2n;
      const soldIsFirst = BigInt(sold) < BigInt(bought);
      const mid = soldIsFirst ? (amount * priceX192) >> 192n : (amount << 192n) / priceX192;
      const reason = stock && (await objection(stock, mid));
      if (reason) return `Not trading. ${reason}`;
      const asked = [sold, bought, amount, fee, 0n];
      const quote = await read(task.chain.quoter, "quoteExactInputSingle", asked);
      if (quote * BPS < mid * (BPS - limit)) return `Not trading. Slippage is past ${limit} bps.`;
      await allow(amount);
      const order = [sold, bought, fee, account.address, amount, (quote * (BPS - limit)) / BPS, 0n];
      if (await transact(task.router, "exactInputSingle", order)) return "Swapped.";
    }
    throw new Error("The swap reverted three times.");
  } finally {
    await allow(0n);
  }
}

console.log(await trade());
