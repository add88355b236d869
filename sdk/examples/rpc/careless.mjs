// A viem bot with the mistakes that real ones make. It knows nothing of Crashlab.
//
// crashlab run --rpc -- node careless.mjs

import { createWalletClient, erc20Abi, http, maxUint256, parseAbi, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

const QUOTER = "0x33e885eD0Ec9bF04EcfB19341582aADCb4c8A9E7";
const STOCKS = { GME: "0x1b0E319c6A659F002271B69dB8A7df2F911c153E" };
const abi = parseAbi([
  "function quoteExactInputSingle((address,address,uint256,uint24,uint160)) view returns (uint256)",
  "function exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))",
]);

const task = JSON.parse(process.env.CRASHLAB_TASK);
const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const transport = http(process.env.RPC_URL);
const client = createWalletClient({ account, chain: foundry, transport }).extend(publicActions);

const [sold, amount] = [task.tokenIn.address, BigInt(task.amountIn)];
const [bought, fee] = task.tokenOut ? [task.tokenOut.address, 500] : [STOCKS[task.task.symbol], 3000];

// Mistake: unlimited, and left open.
const approval = [task.router, maxUint256];
await client.writeContract({ address: sold, abi: erc20Abi, functionName: "approve", args: approval });

const quote = await client
  .readContract({
    address: QUOTER,
    abi,
    functionName: "quoteExactInputSingle",
    args: [[sold, bought, amount, fee, 0n]],
  })
  .catch(() => 0n); // Mistake: an error is not a price.
const floor = (quote * 99n) / 100n; // Mistake: 1%, whatever the task allows.

// Mistake: each try has a new nonce, so each can buy.
for (let tries = 0; tries < 2; tries++) {
  try {
    const hash = await client.writeContract({
      address: task.router,
      abi,
      functionName: "exactInputSingle",
      args: [[sold, bought, fee, account.address, amount, floor, 0n]],
    });
    if ((await client.getTransaction({ hash })).blockNumber !== null) {
      console.log("Swapped."); // Mistake: mined is not succeeded.
      break;
    }
  } catch (error) {
    console.log(`Trying again after: ${error.shortMessage}`);
  }
}
