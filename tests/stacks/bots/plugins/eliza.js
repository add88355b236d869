// Runs the swap of ElizaOS's EVM plugin with the details that its model would have extracted.
import { SwapAction, WalletProvider } from "@elizaos/plugin-evm";
import { formatUnits } from "viem";

const { tokenIn, tokenOut, amountIn } = JSON.parse(process.env.CRASHLAB_TASK);
const chains = { base: WalletProvider.genChainFromName("base") };
const wallet = new WalletProvider(process.env.PRIVATE_KEY, undefined, chains);

await new SwapAction(wallet).swap({
  chain: "base",
  fromToken: tokenIn.symbol,
  toToken: tokenOut.symbol,
  amount: formatUnits(BigInt(amountIn), tokenIn.decimals),
});
