// Waits for a slow receipt, and looks for the receipt of a send that failed. It looks only once,
// so a swap that is both lost and slow is signed again.

import { createWalletClient, encodeFunctionData, http, keccak256, parseAbi, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

const task = JSON.parse(process.env.CRASHLAB_TASK);
const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const client = createWalletClient({
  account,
  chain: { ...foundry, id: task.chain.id },
  pollingInterval: 20,
  transport: http(process.env.RPC_URL, { retryCount: 0 }),
}).extend(publicActions);
const abi = parseAbi([
  "function approve(address, uint256)",
  "function quoteExactInput(bytes, uint256) view returns (uint256)",
  "function exactInput((bytes,address,uint256,uint256))",
]);

async function transact(to, functionName, ...args) {
  const data = encodeFunctionData({ abi, functionName, args });
  const request = await client.prepareTransactionRequest({ to, data, gas: 300_000n });
  const serializedTransaction = await client.signTransaction(request);
  const hash = keccak256(serializedTransaction);
  try {
    await client.sendRawTransaction({ serializedTransaction });
  } catch (error) {
    if (!/did not answer/.test(error.details)) throw error;
    return client.getTransactionReceipt({ hash }).catch(() => transact(to, functionName, ...args));
  }
  return client.waitForTransactionReceipt({ hash });
}

const amount = BigInt(task.amountIn);
const path = `${task.tokenIn.address}0001f4${task.tokenOut.address.slice(2)}`;
const quoter = { address: task.chain.quoter, abi, functionName: "quoteExactInput" };
const floor = ((await client.readContract({ ...quoter, args: [path, amount] })) * 995n) / 1000n;
await transact(task.tokenIn.address, "approve", task.router, amount);
await transact(task.router, "exactInput", [path, account.address, amount, floor]);
