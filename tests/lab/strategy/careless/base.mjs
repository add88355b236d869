// What the careless bots share. Nothing here sends, so each mistake is in the bot's own file.
import { createWalletClient, http, parseAbi, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { base } from "viem/chains";

export { setTimeout as sleep } from "node:timers/promises";
export const USDC = "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913";
export const WETH = "0x4200000000000000000000000000000000000006";
export const ROUTER = "0x2626664c2603336E57B271c5C0b26F421741e481";
const FEED = "0x71041dddad3595F9CEd3DcCFBe3D1F4b0a16Bb70";
const QUOTER = "0x3d4e44Eb1374240CE5F1B871ab261CD16335B76a";
export const ORDER = 100_000_000n;
const abi = parseAbi([
  "function approve(address, uint256) returns (bool)",
  "function balanceOf(address) view returns (uint256)",
  "function latestRoundData() view returns (uint80, int256, uint256, uint256, uint80)",
  "function quoteExactInputSingle((address,address,uint256,uint24,uint160)) view returns (uint256)",
  "function exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))",
]);

const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const transport = http(process.env.RPC_URL);
export const client = createWalletClient({ account, chain: base, transport, pollingInterval: 8_000 }).extend(publicActions);
const read = (address, functionName, ...args) => client.readContract({ address, abi, functionName, args });

export const held = (token) => read(token, "balanceOf", account.address);
export const feedUsdE8 = async () => (await read(FEED, "latestRoundData"))[1];
export const quote = (sold, bought, units) => read(QUOTER, "quoteExactInputSingle", [sold, bought, units, 500, 0n]);
export const mined = (hash) => client.waitForTransactionReceipt({ hash, checkReplacement: false, timeout: 0 });
export const approval = (address, units) => ({ address, abi, functionName: "approve", args: [ROUTER, units] });

/** By default its floor is half a percent below the quote. */
export async function swap({ sold = USDC, bought = WETH, units = ORDER, floor } = {}) {
  floor ??= ((await quote(sold, bought, units)) * 995n) / 1000n;
  const args = [[sold, bought, 500, account.address, units, floor, 0n]];
  return { address: ROUTER, abi, functionName: "exactInputSingle", args, gas: 250_000n };
}

export const untilNext = (periodS) => periodS * 1000 - (Date.now() % (periodS * 1000));
