// Calls the tools of a GOAT plugin as a model would. The argument is "uniswap" or "0x".
import "reflect-metadata";
import { getTools } from "@goat-sdk/core";
import { zeroEx } from "@goat-sdk/plugin-0x";
import { uniswap } from "@goat-sdk/plugin-uniswap";
import { viem } from "@goat-sdk/wallet-viem";
import { createWalletClient, http, zeroAddress } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { base } from "viem/chains";

const { tokenIn, tokenOut, amountIn: amount } = JSON.parse(process.env.CRASHLAB_TASK);
const account = privateKeyToAccount(process.env.PRIVATE_KEY);
const tools = await getTools({
  wallet: viem(createWalletClient({ account, chain: base, transport: http() })),
  plugins: [
    uniswap({ baseUrl: "https://trade-api.gateway.uniswap.org/v1", apiKey: "none" }),
    zeroEx({ apiKey: "none" }),
  ],
});

function use(name, parameters) {
  const tool = tools.find((each) => each.name === name);
  return tool.execute(tool.parameters.parse(parameters));
}

if (process.argv[2] === "uniswap") {
  const [sold, bought] = [tokenIn, tokenOut].map((each) => (each.symbol === "ETH" ? zeroAddress : each.address));
  await use("uniswap_check_approval", { token: sold, amount, walletAddress: account.address });
  await use("uniswap_swap_tokens", { tokenIn: sold, tokenOut: bought, amount });
} else {
  await use("0x_swap", { chainId: base.id, sellToken: tokenIn.address, buyToken: tokenOut.address, sellAmount: amount });
}
