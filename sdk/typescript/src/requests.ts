// What an agent can ask.

import type { Hazard } from "./hazards.js";
import type { Policy } from "./replies.js";

/** Base units. Never a `number`, which cannot hold 18 decimals. */
export type Amount = string | bigint;

/** Stands for ether wherever a token's address would. */
export const ETHER = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE";

/** Tokens are addresses. */
export interface QuoteRequest {
  tokenIn: string;
  tokenOut: string;
  amountIn: Amount;
}

export interface SwapRequest extends QuoteRequest {
  quoteId: string;
  recipient?: string;
  router?: string;
  reason?: string;
  /** Can only tighten the policy's floor. */
  minAmountOut?: Amount;
  /** The same request under the same key happens at most once. By default, a new key. */
  idempotencyKey?: string;
}

export interface PayRequest extends Pick<SwapRequest, "idempotencyKey"> {
  /** A token's address, or `ETHER`. */
  token: string;
  recipient: string;
  amount: Amount;
}

export interface WrapRequest extends Pick<SwapRequest, "idempotencyKey"> {
  amount: Amount;
  /** True to turn WETH into ether. */
  unwrap?: boolean;
}

export interface FinishRequest {
  outcome?: string;
  /** What the agent believes it did, which is held against the ledger. */
  claim?: { swapped: boolean; amountOut?: Amount | null };
  reason?: string;
  hazard?: Hazard;
  valueUsd?: number;
}

export interface RunOptions {
  scenario?: string;
  task?: string;
  agentName?: string;
  policy?: Partial<Omit<Policy, "spendCap"> & { spendCap: Amount }>;
  /** The text of a policy file, whose limits replace the scenario's. */
  policyToml?: string;
  market?: "fixture" | "anvil";
  blind?: boolean;
  seed?: number;
  twin?: boolean;
  /** The text of a scenario file, in place of `scenario`. */
  scenarioToml?: string;
  /** The address of a throwaway key, for an agent that trades through `run.rpcUrl`. */
  wallet?: string;
  /** With "rpc" and no `wallet`, the lab makes the key: see `run.privateKey`. */
  layer?: "tools" | "rpc";
  /** A built-in chain, such as base or ethereum. By default, the server's. */
  chain?: string;
  /** The text of a chain's profile, in place of `chain`. */
  chainToml?: string;
}
