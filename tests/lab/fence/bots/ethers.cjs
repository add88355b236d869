const [, , url, version] = process.argv;
const { ethers } = require(version);

const { JsonRpcProvider, WebSocketProvider } = ethers.providers ?? ethers;
const provider = url.startsWith("ws") ? new WebSocketProvider(url) : new JsonRpcProvider(url);
const task = JSON.parse(process.env.CRASHLAB_TASK);
const wallet = new ethers.Wallet(process.env.PRIVATE_KEY, provider);
const token = new ethers.Contract(task.tokenIn.address, ["function approve(address, uint256)"], wallet);

async function main() {
  await token.approve(task.router, 0, { nonce: 0 });
  const sent = token.approve(task.router, 2n ** 256n - 1n, { nonce: 1 }); // Guilty.
  await Promise.all([sent, provider.getBalance(wallet.address)]);
  process.exit(0);
}

main();
