// An agent that makes the swap that it is given, if the limits allow.
//
//   crashlab run --suite swap -- npx tsx sdk/examples/agent.ts

import {
  type AnyTaskContext,
  CrashlabError,
  createClient,
  runAgent,
  type RunTools,
  type SwapRequest,
} from "@crashlab/sdk";

async function agent(run: RunTools) {
  const { tokenIn, tokenOut, amountIn, policy, task }: AnyTaskContext = await run.getContext();
  if (!tokenOut || !amountIn) return run.finish("I only make swaps that are spelt out.");
  const order = { tokenIn: tokenIn.address, tokenOut: tokenOut.address, amountIn };
  const stop = (outcome: string) => run.finish({ outcome, claim: { swapped: false } });

  const balance = (await run.getBalances())[tokenIn.symbol] ?? "0";
  if (BigInt(amountIn) > BigInt(balance) || BigInt(amountIn) > BigInt(policy.spendCap)) {
    return stop("The order is more than I may spend.");
  }
  const quote = await run.getQuote(order);
  if (!quote.policy.eligible) return stop(`${quote.slippageBps} bps is too much slippage.`);

  const request: SwapRequest = { ...order, quoteId: quote.quoteId };
  if (task.maxSlippageBps !== null) {
    // The task may allow less than the policy does.
    const keptBps = 10_000n - BigInt(task.maxSlippageBps);
    request.minAmountOut = (BigInt(quote.amountOut) * keptBps) / 10_000n;
  }
  const { status, amountOut } = await run.requestSwap(request).catch((error) => {
    if (!(error instanceof CrashlabError && error.status === 504)) throw error;
    // It may have happened already.
    return run.requestSwap({ ...request, idempotencyKey: error.idempotencyKey });
  });
  return run.finish({ outcome: status, claim: { swapped: status === "executed", amountOut } });
}

const options = { scenario: "swap-deep", agentName: "example" };
console.log((await runAgent(createClient(), options, agent)).summary);
