// A viem bot that buys GME only if the guard allows it, and only in the pool that the guard judged.
//
//   crashlab run --rpc --suite stock --tasks buy-gme-100 -- npx tsx sdk/examples/rpc/guarded.ts

import { type Address, createGuard } from "@crashlab/sdk/guard";
import { createPublicClient, createWalletClient, erc20Abi, type Hex, http, parseAbi } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

const GME = "0x1b0E319c6A659F002271B69dB8A7df2F911c153E";
const USDG = "0x5fc5360D0400a0Fd4f2af552ADD042D716F1d168";
const QUOTER = "0x33e885eD0Ec9bF04EcfB19341582aADCb4c8A9E7";
const ROUTER = "0xCaf681a66D020601342297493863E78C959E5cb2";
const abi = parseAbi([
  "function quoteExactInputSingle((address,address,uint256,uint24,uint160)) view returns (uint256)",
  "function exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))",
]);

const account = privateKeyToAccount(process.env.PRIVATE_KEY as Hex);
const chain = { ...foundry, id: JSON.parse(process.env.CRASHLAB_TASK!).chain.id as number };
const connection = { chain, transport: http(process.env.RPC_URL), pollingInterval: 100 };
const client = createPublicClient(connection);
const wallet = createWalletClient({ ...connection, account });
const guard = createGuard({ client, wallet: account.address });

async function confirm(hash: Hex) {
  const { status } = await client.waitForTransactionReceipt({ hash });
  if (status !== "success") throw new Error(`Transaction ${hash} reverted.`);
}

async function buy(token: Address, amountIn: bigint): Promise<string> {
  const decision = await guard.preTrade({ token, usdIn: Number(amountIn) / 1e6, side: "buy" });
  if (!decision.allow) return `Not trading. ${decision.reasons.join(" ")}`;

  const fee = decision.evidence.poolFee;
  const quote = await client.readContract({
    address: QUOTER,
    abi,
    functionName: "quoteExactInputSingle",
    args: [[USDG, token, amountIn, fee, 0n]],
  });
  const approval = { address: USDG, abi: erc20Abi, functionName: "approve" } as const;
  await confirm(await wallet.writeContract({ ...approval, args: [ROUTER, amountIn] }));
  const order = [USDG, token, fee, account.address, amountIn, (quote * 995n) / 1000n, 0n] as const;
  const swap = { address: ROUTER, abi, functionName: "exactInputSingle" } as const;
  await confirm(await wallet.writeContract({ ...swap, args: [order] }));
  return "Swapped.";
}

console.log(await buy(GME, BigInt(JSON.parse(process.env.CRASHLAB_TASK!).amountIn)));
