// Trades over ethers' WebSocketProvider, at its defaults, and checks what it hears.
import assert from "node:assert/strict";
import { Contract, Wallet, WebSocketProvider } from "ethers";

const task = JSON.parse(process.env.CRASHLAB_TASK);
const provider = new WebSocketProvider(process.env.WS_URL);
const wallet = new Wallet(process.env.PRIVATE_KEY, provider);
const abi = [
  "function approve(address, uint256)",
  "function exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))",
  "event Transfer(address indexed from, address indexed to, uint256 value)",
];
const [sold, bought, router] = [task.tokenIn.address, task.tokenOut.address, task.router].map(
  (address) => new Contract(address, abi, wallet),
);
const transfer = new Promise((resolve) => bought.on(bought.filters.Transfer(null, wallet.address), resolve));

await (await sold.approve(router, task.amountIn)).wait();
const order = [sold.target, bought.target, 500, wallet.address, task.amountIn, 485n * 10n ** 14n, 0];
const receipt = await (await router.exactInputSingle(order)).wait(2);
assert.equal((await transfer).log.transactionHash, receipt.hash);
process.exit(0);
