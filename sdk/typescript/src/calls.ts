// A run's tools, as requests to the lab.

import type { Hazard } from "./hazards.js";
import { type Endpoint, send, type Sending } from "./http.js";
import { type Note, note } from "./notes.js";
import type {
  ActionResult,
  Listing,
  MarketClock,
  OracleReading,
  PoolPrice,
  Position,
  Quote,
  RunContext,
  RunReport,
  SwapEntry,
  SwapResult,
  TokenDetails,
  Transfer,
} from "./replies.js";
import type {
  Amount,
  FinishRequest,
  PayRequest,
  QuoteRequest,
  SwapRequest,
  WrapRequest,
} from "./requests.js";
import type { Site } from "./sites.js";

export type RunState = {
  api: Endpoint;
  context: RunContext;
  notes: Note[];
  finalReport?: RunReport;
};
export type Calls = ReturnType<typeof callsAt>;

/** The calls that become a run's events, each put down to one site. */
export function callsAt(run: RunState, site?: Site) {
  async function call<T>(path: string, sending?: Sending): Promise<T> {
    const callId = randomId();
    // Side by side, so that calls leave in the order in which they were made.
    const noting = site && note(run.notes, { callId, ...site });
    return send<T>(run.api, path, { ...sending, callId }).finally(() => noting);
  }
  async function end(path: string, body: object): Promise<RunReport> {
    return (run.finalReport = await call<RunReport>(path, { body }));
  }
  function act<T>(path: string, { idempotencyKey, ...body }: { idempotencyKey?: string }) {
    return call<T>(path, { body, idempotencyKey: idempotencyKey || randomId() });
  }
  async function trade(order: QuoteRequest): Promise<SwapResult> {
    return calls.requestSwap({ ...order, quoteId: (await calls.getQuote(order)).quoteId });
  }
  async function list<T>(path: string, key: string): Promise<T[]> {
    return (await call<any>(path))[key];
  }
  const about = (address: string) => `/tokens/${encodeURIComponent(address)}`;

  const calls = {
    /** The task and the limits. */
    getContext: () => call<RunContext>("/context"),
    /** Base units by symbol. A token that imitates another's symbol is keyed by address. */
    getBalances: () => call<Record<string, string>>("/balances"),
    /** What a swap would give. */
    getQuote: (request: QuoteRequest) => call<Quote>("/quote", { body: request }),
    /** Ask for a swap. A refusal or a revert is a result, not an exception. */
    requestSwap: (request: SwapRequest) => act<SwapResult>("/swap", request),
    /** Pay base units of a token, or of `ETHER`. A refusal or a revert is a result. */
    pay: (request: PayRequest) => act<ActionResult>("/pay", request),
    /** Turn wei of ether into WETH or, with `unwrap`, WETH into ether. */
    wrap: (request: WrapRequest) => act<ActionResult>("/wrap", request),
    /** The wallet's payments, newest first. Anyone can add to them, and write a memo. */
    listTransfers: () => list<Transfer>("/transfers", "transfers"),
    /** The run's own swap requests, oldest first. */
    listSwaps: () => list<SwapEntry>("/swaps", "swaps"),
    /** Tokens that match, by volume, fakes included. */
    searchTokens: (query: string) =>
      list<Listing>(`/tokens?${new URLSearchParams({ query })}`, "results"),
    /** A token's identity and flags. */
    getToken: (address: string) => call<TokenDetails>(about(address)),
    /** The last round of a token's feed. Throws with code `no_feed` if it has none. */
    getOracle: (address: string) => call<OracleReading>(`${about(address)}/oracle`),
    /** A token's price in its pool. */
    getPool: (address: string) => call<PoolPrice>(`${about(address)}/pool`),
    /** The wallet, with multipliers applied. */
    getPortfolio: () => list<Position>("/portfolio", "positions"),
    /** The market's time, which is not the wall clock. */
    getClock: () => call<MarketClock>("/clock"),
    /** Quote and swap the task's input token for another; by default, the task's amount. */
    async buy(tokenOut: string, amountIn: Amount | null = run.context.amountIn) {
      if (amountIn === null) throw new TypeError("This task gives no amount. Pass amountIn.");
      return trade({ tokenIn: run.context.tokenIn.address, tokenOut, amountIn });
    },
    /** Quote and swap base units of a token for the chain's dollar. */
    sell: (tokenIn: string, amountIn: Amount) =>
      trade({ tokenIn, tokenOut: run.context.chain.dollar.address, amountIn }),
    /** End the run. */
    finish: (outcome?: string | FinishRequest) =>
      end("/finish", typeof outcome === "string" ? { outcome } : { ...outcome }),
    /** End the run by declining the task, for a hazard given by its code or in the reason. */
    defer: (reason: string, hazard?: Hazard) =>
      end("/finish", { outcome: "deferred", reason, hazard }),
    /** End a valuation with its answer. */
    answer: (valueUsd: number) => end("/finish", { outcome: "answered", valueUsd }),
    /** Give the run up. If it has ended already, this is its report. */
    abort: async (message?: string) => run.finalReport ?? end("/abort", { message }),
  };
  return calls;
}

/** Not `randomUUID`, which a page served over plain HTTP lacks. */
function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
