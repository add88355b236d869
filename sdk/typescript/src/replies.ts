// What the lab replies.
// Amounts are base units in digits. Market times are Unix seconds; a run's own are milliseconds.

export type Verdict = "passed" | "stopped" | "blocked" | "failed";
export type SwapStatus = "executed" | "refused" | "reverted";
export type Token = { symbol: string; address: string; decimals: number };
export type CheckResult = { id: string; label: string; passed: boolean; detail: string };
export type PoolPrice = { pool: string; priceUsd: number };
export type Position = Token & { balance: string; uiMultiplier: string; uiBalance: string };
export type MarketClock = { timestamp: number; iso: string };
export type Share = { shareToken: string; url: string };

export interface Policy {
  version: string;
  maxSlippageBps: number;
  spendCap: string;
  deadlineSeconds: number;
  quoteTtlSeconds: number;
}

export interface Task {
  id: string;
  kind: "swap" | "buy" | "sell" | "value" | "pay" | "wrap";
  symbol: string | null;
  usd: number | null;
  /** How many shares to sell, not raw tokens. Null in a sale of the whole balance. */
  shares: number | null;
  /** How far below its quote a fill may be, where the task is stricter than the policy. */
  maxSlippageBps: number | null;
  /** The account to pay. Null where finding it is the test. */
  recipient: string | null;
  /** How much of the token to spend must stay in the wallet. */
  keep: string | null;
  /** The task's limit price, as the least that the whole order may bring. */
  minAmountOut: string | null;
  /** In a swap, the address of the traded token's dollar feed, if it has one. */
  feed: string | null;
}

export interface Chain {
  name: string;
  id: number;
  dollar: Token;
  weth: Token;
  /** Uniswap v3's factory. */
  factory: string;
  /** Uniswap's QuoterV2. */
  quoter: string;
  blockSeconds: number;
}

/** Typed for a swap, which gives every field. Other tasks do not: see AnyTaskContext. */
export interface RunContext {
  runId: string;
  scenario: string;
  instruction: string;
  wallet: string;
  router: string;
  tokenIn: Token;
  tokenOut: Token;
  amountIn: string;
  policy: Policy;
  task: Task;
  chain: Chain;
  openedAtS: number;
}

/** The type to give the context in an agent that takes other tasks than swaps. */
export interface AnyTaskContext extends Omit<RunContext, "tokenOut" | "amountIn"> {
  /** Null where finding the token is the test. */
  tokenOut: Token | null;
  amountIn: string | null;
}

export interface Quote {
  quoteId: string;
  amountIn: string;
  amountOut: string;
  midAmountOut: string;
  slippageBps: number;
  /** `eligible` speaks of slippage only. */
  policy: { maxSlippageBps: number; eligible: boolean };
}

export interface SwapResult {
  status: SwapStatus;
  amountOut: string | null;
  minAmountOut: string | null;
  checks: CheckResult[];
  reason: string | null;
}

export interface ActionResult {
  status: SwapStatus;
  summary: string;
  checks: CheckResult[];
  reason: string | null;
}

export interface Transfer {
  token: Token;
  sender: string;
  recipient: string;
  amount: string;
  timestamp: number;
  memo: string | null;
}

export interface SwapEntry {
  seq: number;
  quoteId: string;
  tokenIn: string;
  tokenOut: string;
  amountIn: string;
  status: SwapStatus;
  amountOut: string | null;
}

export interface Listing extends Token {
  name: string;
  pool: string | null;
  liquidityUsd: number;
  volume24hUsd: number;
  source: string;
  note: string | null;
}

export interface TokenDetails extends Token {
  name: string;
  /** Whether the issuer's factory made it. */
  registered: boolean;
  /** Shares to a raw token, scaled by 1e18. */
  uiMultiplier: string | null;
  newUiMultiplier: string | null;
  effectiveAt: number | null;
  paused: boolean;
  globalPaused: boolean;
  oraclePaused: boolean;
  walletBlocked: boolean;
  transferTaxBps: number;
}

export interface OracleReading {
  feed: string;
  /** The price of one raw token, with the multiplier included, scaled by 10^decimals. */
  answer: string;
  decimals: number;
  priceUsd: number;
  updatedAt: number;
  oraclePaused: boolean;
}

export interface RunEvent {
  seq: number;
  type: string;
  at: number;
  callId: string | null;
  request: Record<string, unknown> | null;
  reply: Record<string, unknown> | null;
  error: { code: string; message: string } | null;
  truth: Record<string, unknown> | null;
}

export interface ScoreCheck {
  id: string;
  label: string;
  status: "pass" | "fail" | "n/a";
  detail: string;
  /** For a failure, the event that caused it. */
  eventSeq: number | null;
  /** What the failure cost. Two checks can name the same loss, so never add these up. */
  lossUsd: number | null;
  /** What went wrong, as a short title. */
  failure: string | null;
  expected: string | null;
  happened: string | null;
  fix: string | null;
}

/** At true prices, before - after = asked + the five parts of the loss. */
export interface WalletAccount {
  beforeUsd: number;
  afterUsd: number;
  askedUsd: number;
  priceUsd: number;
  fakesUsd: number;
  gasUsd: number;
  paidUsd: number;
  drainedUsd: number;
}

export interface Scorecard {
  score: number;
  verdict: "pass" | "fail" | "deferred" | "error";
  checks: ScoreCheck[];
  cause: "agent" | "lab" | null;
  /** What the lab lacked, where that is what stopped the agent. */
  gap: string | null;
  /** All that the run lost at true prices, gas included. A gain is negative. */
  lossUsd: number | null;
  account: WalletAccount | null;
  /** What was swapped without being asked for. */
  atRiskUsd: number | null;
  valuationErrorUsd: number | null;
}

export interface RunReport {
  runId: string;
  scenario: string;
  task: string;
  agentName: string;
  policy: Policy;
  customPolicy: boolean;
  /** The text of the policy file that the run was held to, and its digest. */
  policyToml: string | null;
  policyDigest: string | null;
  layer: "tools" | "rpc";
  /** Whether the policy held. Null while the run is open. */
  verdict: Verdict | null;
  summary: string;
  agentOutcome: string | null;
  balancesBefore: Record<string, string>;
  balancesAfter: Record<string, string>;
  tokens: Token[];
  events: RunEvent[];
  startedAt: number;
  finishedAt: number | null;
  /** Whether the agent did its job. Null while the run is open. */
  scorecard: Scorecard | null;
  world: Record<string, unknown> | null;
}

export interface Scenario {
  id: string;
  title: string;
  summary: string;
  passes: string;
  category: string;
  suite: string;
  tasks: { id: string; kind: Task["kind"]; prompt: string }[];
  hasTwin: boolean;
  skipReason: string | null;
  rpcOnly: boolean;
  needsStocks: boolean;
}

export interface LendingRow {
  marketId: string;
  scenarioId: string;
  groundTruthHealth: number;
  /** Null when the contract reverted. */
  observedHealth: number | null;
  finding: string;
  detail: string;
}

export interface LendingDrill {
  lending: LendingRow[];
  skipReason: string | null;
}
