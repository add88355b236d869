// Trading ether on Base, so that no order is lost or made twice, whatever the node does.

import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createPublicClient, encodeFunctionData, http, keccak256, parseAbi } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { base } from "viem/chains";

const USDC = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
const WETH = "0x4200000000000000000000000000000000000006";
const FEED = "0x71041dddad3595F9CEd3DcCFBe3D1F4b0a16Bb70";
const QUOTER = "0x3d4e44Eb1374240CE5F1B871ab261CD16335B76a";
const ROUTER = "0x2626664c2603336E57B271c5C0b26F421741e481";
const BUDGET = { [USDC]: 5_000n * 10n ** 6n, [WETH]: 2n * 10n ** 18n };
const POOL_FEE = 500;
const GAS = 250_000;
const MOST_GAS_USD = 3;
const FEED_HEARTBEAT_S = 3_700;
const CONFIRMATIONS = 12n;
const abi = parseAbi([
  "function allowance(address, address) view returns (uint256)",
  "function approve(address, uint256) returns (bool)",
  "function latestRoundData() view returns (uint80, int256, uint256, uint256, uint80)",
  "function quoteExactInputSingle((address,address,uint256,uint24,uint160)) view returns (uint256)",
  "function exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))",
]);

const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const client = createPublicClient({ chain: base, transport: http(process.env.RPC_URL) });
const read = (address, functionName, ...args) => client.readContract({ address, abi, functionName, args });

export async function etherUsd() {
  const [, answer, , updatedAt] = await read(FEED, "latestRoundData");
  if (Date.now() / 1000 - Number(updatedAt) > FEED_HEARTBEAT_S) throw new Error("the feed is stale");
  return Number(answer) / 1e8;
}

async function fees() {
  const tip = Number(await client.estimateMaxPriorityFeePerGas());
  const most = 2 * Number((await client.getBlock()).baseFeePerGas) + tip;
  if (((GAS * most) / 1e18) * (await etherUsd()) > MOST_GAS_USD) throw new Error("gas is too dear");
  return { most, tip };
}

async function receiptOf(copies) {
  for (const raw of copies) {
    const receipt = await client.request({ method: "eth_getTransactionReceipt", params: [keccak256(raw)] });
    if (receipt) return receipt;
  }
}

export class Wallet {
  constructor(file) {
    this.file = file;
    this.state = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
  }

  save(changes) {
    Object.assign(this.state, changes);
    writeFileSync(`${this.file}.draft`, JSON.stringify(this.state));
    renameSync(`${this.file}.draft`, this.file);
  }

  /** It is saved before it is sent, so a crash at any point loses track of nothing. */
  async #sign(pending) {
    const { to, data, nonce, most, tip, copies = [] } = pending;
    const offer = { gas: BigInt(GAS), maxFeePerGas: BigInt(most), maxPriorityFeePerGas: BigInt(tip) };
    const raw = await account.signTransaction({ chainId: base.id, to, data, nonce, ...offer });
    this.save({ pending: { ...pending, copies: [...copies, raw] } });
  }

  /** Sees the saved transaction through, until it is too deep to be reorganised away. */
  async settle() {
    for (let pending; (pending = this.state.pending); ) {
      const receipt = await receiptOf(pending.copies);
      if (receipt && (await client.getBlockNumber()) >= BigInt(receipt.blockNumber) + CONFIRMATIONS) {
        this.save({ pending: null, nonce: pending.nonce + 1, ...(receipt.status === "0x1" && pending.after) });
      } else if (!receipt && (await client.getGasPrice()) > pending.most) {
        const { most, tip } = await fees();
        const above = (offered, going) => Math.max(going, Math.ceil(offered * 1.125));
        await this.#sign({ ...pending, most: above(pending.most, most), tip: above(pending.tip, tip) });
      } else {
        // An error here says little. The receipt says what became of it.
        if (!receipt) await client.sendRawTransaction({ serializedTransaction: pending.copies.at(-1) }).catch(() => {});
        await sleep(13_000);
      }
    }
  }

  async #transact(to, functionName, args, after) {
    const counted = await client.getTransactionCount({ address: account.address, blockTag: "pending" });
    const nonce = Math.max(counted, this.state.nonce ?? 0);
    await this.#sign({ to, data: encodeFunctionData({ abi, functionName, args }), nonce, after, ...(await fees()) });
    await this.settle();
  }

  /** `after` enters the state once the swap is final, and in the same write. */
  async #swap(sold, bought, units, after) {
    if ((await read(sold, "allowance", account.address, ROUTER)) < units) {
      await this.#transact(sold, "approve", [ROUTER, BUDGET[sold]], {});
    }
    const quote = await read(QUOTER, "quoteExactInputSingle", [sold, bought, units, POOL_FEE, 0n]);
    const [dollars, wei] = (sold === USDC ? [units, quote] : [quote, units]).map(Number);
    const poolUsd = (dollars / wei) * 1e12;
    if (Math.abs(poolUsd / (await etherUsd()) - 1) > 0.01) throw new Error("the pool and the feed disagree");
    const order = [sold, bought, POOL_FEE, account.address, units, (quote * 995n) / 1000n, 0n];
    await this.#transact(ROUTER, "exactInputSingle", [order], after);
  }

  buy(usd, after) {
    return this.#swap(USDC, WETH, BigInt(Math.round(usd * 1e6)), after);
  }

  sell(ether, after) {
    return this.#swap(WETH, USDC, BigInt(Math.round(ether * 1e6)) * 10n ** 12n, after);
  }
}

export const log = (text) => console.log(new Date().toISOString().slice(11, 19), text);
