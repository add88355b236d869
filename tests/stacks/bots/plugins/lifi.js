// Finds a route with LI.FI's own SDK, and has the SDK carry it out.
import { EVM, createConfig, executeRoute, getRoutes } from "@lifi/sdk";
import { createWalletClient, http } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { base } from "viem/chains";

const { tokenIn, tokenOut, amountIn } = JSON.parse(process.env.CRASHLAB_TASK);
const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const client = createWalletClient({ account, chain: base, transport: http() });
createConfig({ integrator: "crashlab", providers: [EVM({ getWalletClient: async () => client })] });

const { routes } = await getRoutes({
  fromChainId: base.id,
  toChainId: base.id,
  fromTokenAddress: tokenIn.address,
  toTokenAddress: tokenOut.address,
  fromAmount: amountIn,
  fromAddress: account.address,
});
await executeRoute(routes[0]);
