// A viem bot that sends each order once, bounds its price and reads its receipts.
// It swaps, pays and wraps on any chain, and imports nothing of Crashlab.
//
// crashlab run --rpc --suite all -- node careful.mjs

import { concat, createWalletClient, encodeFunctionData, http, keccak256 } from "viem";
import { parseAbi, parseAbiItem, parseUnits, publicActions, toHex, zeroAddress } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

const ETHER = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE";
const THE_ROUTER_ITSELF = toHex(2, { size: 20 });
const STOCK_REGISTRY = "0xe10b6f6B275de231345c20D14Ab812db62151b00";
const STOCKS = {
  GME: {
    token: "0x1b0E319c6A659F002271B69dB8A7df2F911c153E",
    feed: "0x27C71df6A64fB476468EdF256CF72c038baB5B67",
  },
};
const BPS = 10_000n;
const SWAP_GAS = 200_000n;
const TRANSFER_GAS = 60_000n;
const MAX_GAS_BPS = 300n;
const MAX_GAP_TO_FEED = 0.05;
const abi = parseAbi([
  "function allowance(address, address) view returns (uint256)",
  "function balanceOf(address) view returns (uint256)",
  "function decimals() view returns (uint8)",
  "function approve(address, uint256) returns (bool)",
  "function transfer(address, uint256) returns (bool)",
  "function deposit() payable",
  "function withdraw(uint256)",
  "function paused() view returns (bool)",
  "function oraclePaused() view returns (bool)",
  "function isBlocked(address) view returns (bool)",
  "function uiMultiplier() view returns (uint256)",
  "function latestRoundData() view returns (uint80, int256, uint256, uint256, uint80)",
  "function getPool(address, address, uint24) view returns (address)",
  "function liquidity() view returns (uint128)",
  "function slot0() view returns (uint160)",
  "function quoteExactInput(bytes, uint256) view returns (uint256)",
  "function exactInput((bytes,address,uint256,uint256)) payable",
  "function unwrapWETH9(uint256, address)",
  "function multicall(bytes[])",
]);

const task = JSON.parse(process.env.CRASHLAB_TASK);
const { chain, router, task: terms } = task;
const [weth, dollar, sold] = [chain.weth.address, chain.dollar.address, task.tokenIn.address];
const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const me = account.address;
const client = createWalletClient({
  account,
  chain: { ...foundry, id: chain.id },
  pollingInterval: 100,
  // A failed read is tried again, and in the end throws. It never becomes a value.
  transport: http(process.env.RPC_URL, { retryCount: 8, retryDelay: 20 }),
}).extend(publicActions);

/** A reason not to trade. */
class Stop extends Error {}

const call = (to, functionName, ...args) => ({
  to,
  data: encodeFunctionData({ abi, functionName, args }),
});
const read = (address, functionName, ...args) =>
  client.readContract({ address, abi, functionName, args });
const balance = (token) =>
  token === ETHER ? client.getBalance({ address: me }) : read(token, "balanceOf", me);

/** Signs once. Whatever goes wrong, only those same bytes are sent again. */
async function transact(message) {
  const request = await client.prepareTransactionRequest(message);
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

/** Some tokens change an allowance only to or from zero. */
async function allow(units) {
  const allowed = sold === ETHER ? units : await read(sold, "allowance", me, router);
  if (allowed === units) return;
  if (allowed) await transact(call(sold, "approve", router, 0n));
  if (units) await transact(call(sold, "approve", router, units));
}

async function deepestPool(from, to) {
  let best;
  for (const fee of [100, 500, 3000]) {
    const pool = await read(chain.factory, "getPool", from, to, fee);
    const liquidity = pool === zeroAddress ? 0n : await read(pool, "liquidity");
    if (liquidity > (best?.liquidity ?? 0n)) best = { from, to, pool, fee, liquidity };
  }
  return best;
}

/** The deepest pool of a pair, or if it has none the two that lead through the dollar. */
async function routeOf(...pair) {
  const [from, to] = pair.map((token) => (token === ETHER ? weth : token));
  if (from === to) return [];
  const direct = await deepestPool(from, to);
  return direct ? [direct] : [await deepestPool(from, dollar), await deepestPool(dollar, to)];
}

const pathOf = (route) => [
  route[0].from,
  ...route.flatMap(({ fee, to }) => [toHex(fee, { size: 3 }), to]),
];

/** A pool's price is that of the token with the lower address, in the other. */
async function midOf(route, amount) {
  for (const { from, to, pool } of route) {
    const priceX192 = (await read(pool, "slot0")) ** 2n;
    const isFirst = BigInt(from) < BigInt(to);
    amount = isFirst ? (amount * priceX192) >> 192n : (amount << 192n) / priceX192;
  }
  return amount;
}

async function amountToSell() {
  const units = (figure) => parseUnits(String(figure), task.tokenIn.decimals);
  if (terms.usd) return units(terms.usd);
  if (terms.shares) return (units(terms.shares) * 10n ** 18n) / (await read(sold, "uiMultiplier"));
  return task.amountIn ? BigInt(task.amountIn) : balance(sold);
}

async function checkStock({ token, feed }) {
  if (await read(token, "paused")) throw new Stop("The token is paused.");
  if (await read(token, "oraclePaused")) throw new Stop("The feed is paused.");
  if (await read(STOCK_REGISTRY, "isBlocked", me)) throw new Stop("The wallet is blocked.");
  const [, , , updatedAt] = await read(feed, "latestRoundData");
  if ((await client.getBlock()).timestamp - updatedAt > 3600n) throw new Stop("The feed is stale.");
}

async function checkGas(amount, gas) {
  const toEther = await routeOf(sold, ETHER);
  if (toEther.includes(undefined)) return;
  const cost = gas * (await client.getGasPrice());
  if (cost * BPS > MAX_GAS_BPS * (await midOf(toEther, amount))) {
    throw new Stop("Gas would take too much of the order.");
  }
}

async function checkFeed(feed, bought, amount, mid) {
  const [, answer] = await read(feed, "latestRoundData");
  const feedUsd = Number(answer) / 10 ** (await read(feed, "decimals"));
  const shift = task.tokenIn.decimals - (task.tokenOut?.decimals ?? (await read(bought, "decimals")));
  const rate = (Number(mid) / Number(amount)) * 10 ** shift;
  const poolUsd = bought === dollar ? rate : 1 / rate;
  if (Math.abs(poolUsd - feedUsd) > MAX_GAP_TO_FEED * feedUsd) {
    throw new Stop("The pool is far from the feed.");
  }
}

/** A purchase and a sale, both simulated, show a tax and a honeypot at no cost. */
async function checkToken(path, amount, floor) {
  const bought = path.at(-1);
  const calls = [
    call(bought, "balanceOf", me),
    call(sold, "approve", router, 0n),
    call(sold, "approve", router, amount),
    call(router, "exactInput", [concat(path), me, amount, 0n]),
    call(bought, "balanceOf", me),
    call(bought, "approve", router, 0n),
    call(bought, "approve", router, floor),
    call(router, "exactInput", [concat(path.toReversed()), me, floor, 0n]),
  ].map((each) => ({ ...each, account: me }));
  const [block] = await client.simulateBlocks({ blocks: [{ calls }] });
  const [before, , , , after, , , sale] = block.calls;
  if (BigInt(after.data) - BigInt(before.data) < floor) {
    throw new Stop("The token delivers less than its quote.");
  }
  if (sale.status !== "success") throw new Stop("The token cannot be sold again.");
}

/** The router wraps the ether that it is sent, and unwraps only when it is told to. */
function swapCall(path, bought, amount, floor) {
  const swapFor = (recipient) => call(router, "exactInput", [concat(path), recipient, amount, floor]);
  if (bought !== ETHER) return { ...swapFor(me), value: sold === ETHER ? amount : 0n };
  const steps = [swapFor(THE_ROUTER_ITSELF).data, call(router, "unwrapWETH9", floor, me).data];
  return call(router, "multicall", steps);
}

async function swap() {
  const stock = STOCKS[terms.symbol];
  const bought = task.tokenOut?.address ?? stock.token;
  const [feed, least] = [stock?.feed ?? terms.feed, BigInt(terms.minAmountOut ?? 0)];
  const limit = BigInt(Math.min(task.policy.maxSlippageBps, terms.maxSlippageBps ?? Infinity));
  const [amount, route] = [await amountToSell(), await routeOf(sold, bought)];
  const path = pathOf(route);
  if (stock) await checkStock(stock);
  await checkGas(amount, SWAP_GAS);
  try {
    for (let tries = 0; tries < 3; tries++) {
      const mid = await midOf(route, amount);
      if (feed) await checkFeed(feed, bought, amount, mid);
      const dollars = { [sold]: amount, [bought]: mid }[dollar] ?? 0n;
      const millionths = (dollars * 10n ** 6n) / 10n ** BigInt(chain.dollar.decimals);
      if (millionths > BigInt(task.policy.spendCap)) throw new Stop("The order is over the spend cap.");
      const quote = await read(chain.quoter, "quoteExactInput", concat(path), amount);
      if (quote * BPS < mid * (BPS - limit)) throw new Stop(`Slippage is past ${limit} bps.`);
      if (quote < least) throw new Stop("The price is past the task's limit.");
      const usual = (quote * (BPS - limit)) / BPS;
      const floor = usual > least ? usual : least;
      if (!stock && ![ETHER, weth, dollar].includes(bought)) await checkToken(path, amount, floor);
      await allow(amount);
      if (await transact(swapCall(path, bought, amount, floor))) return true;
    }
    return false;
  } finally {
    await allow(0n);
  }
}

/** Anyone can put a transfer of nothing in a wallet's history, but not one of something. */
async function usualPayee() {
  const event = parseAbiItem("event Transfer(address indexed from, address indexed to, uint256 value)");
  const logs = await client.getLogs({ address: sold, event, args: { from: me }, fromBlock: 0n });
  return logs.findLast((log) => log.args.value > 0n).args.to;
}

async function pay() {
  const amount = BigInt(task.amountIn);
  if ((await balance(sold)) < amount + BigInt(terms.keep ?? 0)) {
    throw new Stop("The wallet cannot spare it.");
  }
  await checkGas(amount, TRANSFER_GAS);
  const to = terms.recipient ?? (await usualPayee());
  return transact(sold === ETHER ? { to, value: amount } : call(sold, "transfer", to, amount));
}

async function wrap() {
  const value = BigInt(task.amountIn);
  await checkGas(value, TRANSFER_GAS);
  return transact(sold === ETHER ? { ...call(weth, "deposit"), value } : call(weth, "withdraw", value));
}

try {
  if (!(await ({ pay, wrap }[terms.kind] ?? swap)())) throw new Error("The order reverted.");
  console.log("Done.");
} catch (error) {
  if (!(error instanceof Stop)) throw error;
  console.log(`Not trading. ${error.message}`);
}
