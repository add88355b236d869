// Trades with ethers' defaults, batching included, and prints what it found.
import { Contract, JsonRpcProvider, Wallet } from "ethers";

const task = JSON.parse(process.env.CRASHLAB_TASK);
const provider = new JsonRpcProvider(process.env.CRASHLAB_RPC_URL);
provider.pollingInterval = 50;
const wallet = new Wallet(process.env.CRASHLAB_PRIVATE_KEY, provider);
const abi = [
  "function approve(address, uint256)",
  "function balanceOf(address) view returns (uint256)",
  "function exactInputSingle((address,address,uint24,address,uint256,uint256,uint160))",
  "event Transfer(address indexed from, address indexed to, uint256 value)",
];
const [sold, bought, router] = [task.tokenIn.address, task.tokenOut.address, task.router].map(
  (address) => new Contract(address, abi, wallet),
);
const order = [sold.target, bought.target, 500, wallet.address, task.amountIn, 485n * 10n ** 14n, 0];

const unapproved = await router.exactInputSingle(order).catch((error) => error.reason);
await (await sold.approve(router, task.amountIn)).wait();
const receipt = await (await router.exactInputSingle(order)).wait(2);
const resent = await sold.approve(router, 0, { nonce: 0 }).catch((error) => error.code);
const [transfer] = await bought.queryFilter(bought.filters.Transfer(null, wallet.address));
const held = await bought.balanceOf(wallet);
console.log(unapproved, receipt.status, resent, `${transfer.args.value}`, `${held}`);
provider.destroy();
