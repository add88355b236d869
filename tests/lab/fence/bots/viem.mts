import { createWalletClient, erc20Abi, http, maxUint256, webSocket, type Hex } from "viem";
import { privateKeyToAccount } from "viem/accounts";

interface Task {
  router: Hex;
  tokenIn: { address: Hex };
}

const url = process.argv[2];
const task: Task = JSON.parse(process.env.CRASHLAB_TASK!);
const account = privateKeyToAccount(process.env.PRIVATE_KEY as Hex);
const transport = url.startsWith("ws") ? webSocket(url) : http(url, { batch: true });
const client = createWalletClient({ account, transport });
const call = { address: task.tokenIn.address, abi: erc20Abi, functionName: "approve", chain: null } as const;

await client.writeContract({ ...call, args: [task.router, 0n] });
await client.writeContract({ ...call, args: [task.router, maxUint256] }); // Guilty.
process.exit(0);
