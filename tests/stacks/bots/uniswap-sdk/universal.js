// Swaps with the Universal Router's SDK and a signed Permit2 allowance, in a pool of v3 or v4.
const { AllowanceProvider, AllowanceTransfer, permit2Address } = require("@uniswap/permit2-sdk");
const { Trade } = require("@uniswap/router-sdk");
const { CurrencyAmount, TradeType } = require("@uniswap/sdk-core");
const { SwapRouter, UNIVERSAL_ROUTER_ADDRESS, UniversalRouterVersion } = require("@uniswap/universal-router-sdk");
const v3 = require("@uniswap/v3-sdk");
const v4 = require("@uniswap/v4-sdk");
const { constants } = require("ethers");
const { addresses, amountIn, approve, bought, chainId, contract, inTenMinutes, options, send, signer, sold, task, v3Pool } =
  require("./market.js");

const router = UNIVERSAL_ROUTER_ADDRESS(UniversalRouterVersion.V2_0, chainId);
const amounts = (quoted) => ({
  inputAmount: amountIn,
  outputAmount: CurrencyAmount.fromRawAmount(bought, quoted.toString()),
});

async function onV3() {
  const routev3 = new v3.Route([await v3Pool()], sold, bought);
  const useQuoterV2 = addresses.quoterAddress !== "0xb27308f9F90D607463bb33eA1BeBb41C27CE5AB6";
  const { calldata } = v3.SwapQuoter.quoteCallParameters(routev3, amountIn, TradeType.EXACT_INPUT, { useQuoterV2 });
  const quoted = await signer.provider.call({ to: addresses.quoterAddress, data: calldata });
  return { v3Routes: [{ routev3, ...amounts(quoted.slice(0, 66)) }] };
}

async function onV4() {
  const shape = [sold, bought, 500, 10, constants.AddressZero];
  const [id, key] = [v4.Pool.getPoolId(...shape), v4.Pool.getPoolKey(...shape)];
  const state = contract(
    addresses.v4StateView,
    "function getSlot0(bytes32) view returns (uint160 price, int24 tick)",
    "function getLiquidity(bytes32) view returns (uint128)",
  );
  const [{ price, tick }, liquidity] = await Promise.all([state.getSlot0(id), state.getLiquidity(id)]);
  const pool = new v4.Pool(...shape, price.toString(), liquidity.toString(), tick);
  const quoter = contract(
    addresses.v4QuoterAddress,
    "function quoteExactInputSingle(((address, address, uint24, int24, address), bool, uint128, bytes)) view returns (uint256)",
  );
  const quoted = await quoter.quoteExactInputSingle([Object.values(key), pool.currency0.equals(sold), task.amountIn, "0x"]);
  return { v4Routes: [{ routev4: new v4.Route([pool], sold, bought), ...amounts(quoted) }] };
}

async function permit() {
  const permit2 = permit2Address(chainId);
  await approve(permit2, constants.MaxUint256);
  const nonce = await new AllowanceProvider(signer.provider, permit2).getNonce(sold.address, signer.address, router);
  const details = { token: sold.address, amount: task.amountIn, expiration: inTenMinutes(), nonce };
  const single = { details, spender: router, sigDeadline: inTenMinutes() };
  const { domain, types, values } = AllowanceTransfer.getPermitData(single, permit2, chainId);
  return { ...single, signature: await signer._signTypedData(domain, types, values) };
}

async function main() {
  const inputTokenPermit = sold.isToken ? await permit() : undefined;
  const routes = await { v3: onV3, v4: onV4 }[process.argv[2]]();
  const trade = new Trade({ ...routes, tradeType: TradeType.EXACT_INPUT });
  const terms = { ...options, inputTokenPermit, deadlineOrPreviousBlockhash: inTenMinutes() };
  await send(router, SwapRouter.swapCallParameters(trade, terms));
}

main();
