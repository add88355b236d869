// Swaps with the v3 SDK, which writes calls to the first Quoter and SwapRouter.
const { CurrencyAmount, TradeType } = require("@uniswap/sdk-core");
const { Route, SwapQuoter, SwapRouter, Trade } = require("@uniswap/v3-sdk");
const { addresses, amountIn, approve, bought, inTenMinutes, options, send, signer, sold, task, v3Pool } =
  require("./market.js");

const SWAP_ROUTER = "0xE592427A0AEce92De3Edee1F18E0157C05861564";

async function main() {
  const route = new Route([await v3Pool()], sold, bought);
  const { calldata } = SwapQuoter.quoteCallParameters(route, amountIn, TradeType.EXACT_INPUT);
  const quoted = await signer.provider.call({ to: addresses.quoterAddress, data: calldata });
  const trade = Trade.createUncheckedTrade({
    route,
    inputAmount: amountIn,
    outputAmount: CurrencyAmount.fromRawAmount(bought, quoted),
    tradeType: TradeType.EXACT_INPUT,
  });
  if (sold.isToken) await approve(SWAP_ROUTER, task.amountIn);
  await send(SWAP_ROUTER, SwapRouter.swapCallParameters(trade, { ...options, deadline: inTenMinutes() }));
}

main();
