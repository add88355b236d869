// Trades over viem's WebSocket transport, at its defaults, and checks what it hears.
import assert from "node:assert/strict";
import { createWalletClient, erc20Abi, parseAbi, publicActions, webSocket } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { foundry } from "viem/chains";

const task = JSON.parse(process.env.CRASHLAB_TASK);
const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const transport = webSocket(process.env.WS_URL);
const client = createWalletClient({ account, chain: foundry, transport }).extend(publicActions);
const [sold, bought, amount] = [task.tokenIn.address, task.tokenOut.address, BigInt(task.amountIn)];
const heard = (watch) => new Promise((resolve, onError) => watch(resolve, onError));

const transfers = heard((onLogs, onError) =>
  client.watchContractEvent({ address: bought, abi: erc20Abi, eventName: "Transfer", onLogs, onError }),
);
const pending = heard((onTransactions, onError) => client.watchPendingTransactions({ onTransactions, onError }));
const block = await heard((onBlockNumber, onError) => client.watchBlockNumber({ onBlockNumber, onError }));

const approval = await client.writeContractSync({
  address: sold,
  abi: erc20Abi,
  functionName: "approve",
  args: [task.router, amount],
});
assert(approval.blockNumber > block);
assert.deepEqual(await pending, [approval.transactionHash]);

const hash = await client.writeContract({
  address: task.router,
  abi: parseAbi(["function exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))"]),
  args: [[sold, bought, 500, account.address, amount, 485n * 10n ** 14n, 0n]],
});
assert.equal((await client.waitForTransactionReceipt({ hash })).status, "success");
assert.equal((await transfers)[0].transactionHash, hash);
(await client.transport.getRpcClient()).close();
