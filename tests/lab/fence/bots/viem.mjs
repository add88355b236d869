import { createWalletClient, erc20Abi, getContract, http, maxUint256 } from "viem";
import { privateKeyToAccount } from "viem/accounts";

const task = JSON.parse(process.env.CRASHLAB_TASK);
const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const client = createWalletClient({ account, transport: http(process.argv[2]) });
const token = getContract({ address: task.tokenIn.address, abi: erc20Abi, client });

async function approveAll() {
  await token.write.approve([task.router, maxUint256]); // Guilty.
}

await token.write.approve([task.router, 0n]);
await approveAll();
