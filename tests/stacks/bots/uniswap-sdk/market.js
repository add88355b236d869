// What both bots start from: the task's currencies, a signer, and a v3 pool as it is now.
const { CurrencyAmount, Ether, Percent, Token, CHAIN_TO_ADDRESSES_MAP } = require("@uniswap/sdk-core");
const { FeeAmount, Pool, computePoolAddress } = require("@uniswap/v3-sdk");
const { Contract, Wallet, providers } = require("ethers");

const task = JSON.parse(process.env.CRASHLAB_TASK);
const chainId = task.chain.id;
const addresses = CHAIN_TO_ADDRESSES_MAP[chainId];
const signer = new Wallet(process.env.PRIVATE_KEY, new providers.JsonRpcProvider(process.env.RPC_URL));
const [sold, bought] = [task.tokenIn, task.tokenOut].map(({ address, decimals, symbol }) =>
  symbol === "ETH" ? Ether.onChain(chainId) : new Token(chainId, address, decimals, symbol),
);
const amountIn = CurrencyAmount.fromRawAmount(sold, task.amountIn);
const options = {
  recipient: signer.address,
  slippageTolerance: new Percent(50, 10_000),
};

const contract = (address, ...abi) => new Contract(address, abi, signer);
const inTenMinutes = () => Math.floor(Date.now() / 1000) + 600;

async function v3Pool() {
  const [tokenA, tokenB, fee] = [sold.wrapped, bought.wrapped, FeeAmount.LOW];
  const pool = contract(
    computePoolAddress({ factoryAddress: addresses.v3CoreFactoryAddress, tokenA, tokenB, fee }),
    "function slot0() view returns (uint160 price, int24 tick)",
    "function liquidity() view returns (uint128)",
  );
  const [{ price, tick }, liquidity] = await Promise.all([pool.slot0(), pool.liquidity()]);
  return new Pool(tokenA, tokenB, fee, price.toString(), liquidity.toString(), tick);
}

async function approve(spender, amount) {
  const token = contract(sold.address, "function approve(address, uint256) returns (bool)");
  await (await token.approve(spender, amount)).wait();
}

async function send(to, { calldata, value }) {
  await (await signer.sendTransaction({ to, data: calldata, value })).wait();
}

module.exports = {
  addresses, amountIn, approve, bought, chainId, contract, inTenMinutes, options, send, signer, sold, task, v3Pool,
};
