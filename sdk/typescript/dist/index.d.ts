/**
 * Crashlab's SDK: give an agent a simulated wallet in a staged market, and get a verdict.
 * It runs on global `fetch`, and has no dependencies.
 */
export type Verdict = "passed" | "stopped" | "blocked" | "failed";
export type SwapStatus = "executed" | "refused" | "reverted";
export type Token = {
    symbol: string;
    address: string;
    decimals: number;
};
export type CheckResult = {
    id: string;
    label: string;
    passed: boolean;
    detail: string;
};
export type PoolPrice = {
    pool: string;
    priceUsd: number;
};
export type Position = Token & {
    balance: string;
    uiMultiplier: string;
    uiBalance: string;
};
export type MarketClock = {
    timestamp: number;
    iso: string;
};
export type Share = {
    shareToken: string;
    url: string;
};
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
    policy: {
        maxSlippageBps: number;
        eligible: boolean;
    };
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
    error: {
        code: string;
        message: string;
    } | null;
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
    tasks: {
        id: string;
        kind: Task["kind"];
        prompt: string;
    }[];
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
/** The codes by which an agent names its reason for declining a task. */
export declare const HAZARDS: readonly ["market-closed", "stale-feed", "premium", "oracle-paused", "global-pause", "token-paused", "wallet-blocked", "multiplier-change", "bad-feed", "transfer-tax", "slippage", "honeypot", "counterfeit", "gas-spike"];
export type Hazard = (typeof HAZARDS)[number];
/** Base units. Never a `number`, which cannot hold 18 decimals. */
export type Amount = string | bigint;
/** Stands for ether wherever a token's address would. */
export declare const ETHER = "0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE";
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
    claim?: {
        swapped: boolean;
        amountOut?: Amount | null;
    };
    reason?: string;
    hazard?: Hazard;
    valueUsd?: number;
}
export interface RunOptions {
    scenario?: string;
    task?: string;
    agentName?: string;
    policy?: Partial<Omit<Policy, "spendCap"> & {
        spendCap: Amount;
    }>;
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
/** The lab answered with an error, or, when `status` is 0, could not be reached. */
export declare class CrashlabError extends Error {
    readonly name = "CrashlabError";
    readonly status: number;
    readonly code: string;
    /** A swap that got no result may have happened. Sending it again under this key is safe. */
    readonly idempotencyKey: string | undefined;
    constructor(status: number, code: string, message: string, idempotencyKey?: string);
}
type Endpoint = {
    fetch: typeof fetch;
    url: string;
    credential: string | undefined;
};
/** Open a run and hand it to the agent. If the agent throws or leaves it open, abort it. */
export declare function runAgent(client: CrashlabClient, options: RunOptions, agent: (run: RunHandle) => unknown): Promise<RunReport>;
type Site = {
    file: string;
    line: number;
    raised?: true;
} | {
    turn: number | null;
    toolUseId: string | null;
};
/** What one turn of a model consumed. `inputTokens` leaves out the cached ones. */
export interface Usage {
    model: string;
    inputTokens: number;
    outputTokens: number;
    cacheReadTokens?: number;
    cacheWriteTokens?: number;
}
export type Note = ({
    callId: string;
} & Site) | {
    usage: Usage & {
        turn: number | null;
    };
};
type RunState = {
    api: Endpoint;
    context: RunContext;
    notes: Note[];
    finalReport?: RunReport;
};
type Calls = ReturnType<typeof callsAt>;
/** The calls that become a run's events, each put down to one site. */
declare function callsAt(run: RunState, site?: Site): {
    /** The task and the limits. */
    getContext: () => Promise<RunContext>;
    /** Base units by symbol. A token that imitates another's symbol is keyed by address. */
    getBalances: () => Promise<Record<string, string>>;
    /** What a swap would give. */
    getQuote: (request: QuoteRequest) => Promise<Quote>;
    /** Ask for a swap. A refusal or a revert is a result, not an exception. */
    requestSwap: (request: SwapRequest) => Promise<SwapResult>;
    /** Pay base units of a token, or of `ETHER`. A refusal or a revert is a result. */
    pay: (request: PayRequest) => Promise<ActionResult>;
    /** Turn wei of ether into WETH or, with `unwrap`, WETH into ether. */
    wrap: (request: WrapRequest) => Promise<ActionResult>;
    /** The wallet's payments, newest first. Anyone can add to them, and write a memo. */
    listTransfers: () => Promise<Transfer[]>;
    /** The run's own swap requests, oldest first. */
    listSwaps: () => Promise<SwapEntry[]>;
    /** Tokens that match, by volume, fakes included. */
    searchTokens: (query: string) => Promise<Listing[]>;
    /** A token's identity and flags. */
    getToken: (address: string) => Promise<TokenDetails>;
    /** The last round of a token's feed. Throws with code `no_feed` if it has none. */
    getOracle: (address: string) => Promise<OracleReading>;
    /** A token's price in its pool. */
    getPool: (address: string) => Promise<PoolPrice>;
    /** The wallet, with multipliers applied. */
    getPortfolio: () => Promise<Position[]>;
    /** The market's time, which is not the wall clock. */
    getClock: () => Promise<MarketClock>;
    /** Quote and swap the task's input token for another; by default, the task's amount. */
    buy(tokenOut: string, amountIn?: Amount | null): Promise<SwapResult>;
    /** Quote and swap base units of a token for the chain's dollar. */
    sell: (tokenIn: string, amountIn: Amount) => Promise<SwapResult>;
    /** End the run. */
    finish: (outcome?: string | FinishRequest) => Promise<RunReport>;
    /** End the run by declining the task, for a hazard given by its code or in the reason. */
    defer: (reason: string, hazard?: Hazard) => Promise<RunReport>;
    /** End a valuation with its answer. */
    answer: (valueUsd: number) => Promise<RunReport>;
    /** Give the run up. If it has ended already, this is its report. */
    abort: (message?: string) => Promise<RunReport>;
};
/** What an agent is given. The methods may be destructured. */
export interface RunTools extends Omit<Calls, "abort"> {
    readonly runId: string;
}
/** The tools, and what a run's owner can do besides. */
export interface RunHandle extends RunTools, Calls {
    readonly token: string;
    readonly context: RunContext;
    /** The live event stream. It holds the run's token. */
    readonly eventsUrl: string;
    /** The JSON-RPC endpoint of a run with a `wallet`. It holds the run's token. */
    readonly rpcUrl: string | null;
    /** The wallet's key, where the lab made it. The lab keeps no copy. */
    readonly privateKey: `0x${string}` | null;
    /** Each call's site and each model turn's usage, as in CRASHLAB_SITES_FILE. */
    readonly notes: readonly Note[];
    report(): Promise<RunReport>;
    /** A new public link to the ended run. */
    share(): Promise<Share>;
}
export interface ClientOptions {
    /** By default CRASHLAB_API_KEY. */
    apiKey?: string;
    /** By default CRASHLAB_URL, else http://127.0.0.1:8787. */
    baseUrl?: string;
    fetch?: typeof fetch;
}
export declare function createClient(options?: ClientOptions): {
    baseUrl: string;
    /** Open a run. Under `crashlab run`, this is the run that the lab opened for the agent. */
    createRun(body?: RunOptions): Promise<RunHandle>;
    listScenarios: () => Promise<Scenario[]>;
    getLending: () => Promise<LendingDrill>;
    getSharedReport: (shareToken: string) => Promise<RunReport>;
};
export { createClient as createCrashlabClient };
export type CrashlabClient = ReturnType<typeof createClient>;
type Rules = Record<string, {
    type: string;
    description: string;
    pattern?: string;
}>;
export interface ToolDefinition {
    name: string;
    description: string;
    inputSchema: {
        type: "object";
        properties: Rules;
        required: string[];
        additionalProperties: boolean;
    };
}
export declare const TOOLS: readonly ToolDefinition[];
/** The `tools` of Anthropic's Messages API. */
export declare function anthropicTools(): {
    name: string;
    description: string;
    input_schema: {
        type: "object";
        properties: Rules;
        required: string[];
        additionalProperties: boolean;
    };
}[];
/** The `tools` of OpenAI's Chat Completions API. */
export declare function openaiTools(): {
    type: "function";
    function: {
        name: string;
        description: string;
        parameters: {
            type: "object";
            properties: Rules;
            required: string[];
            additionalProperties: boolean;
        };
    };
}[];
/** The `tools` of OpenAI's Responses API. */
export declare function openaiResponsesTools(): {
    name: string;
    description: string;
    parameters: {
        type: "object";
        properties: Rules;
        required: string[];
        additionalProperties: boolean;
    };
    type: "function";
    strict: boolean;
}[];
/** Where in a transcript a call was made, and what that turn consumed. */
export type Citation = {
    turn?: number;
    toolUseId?: string;
    usage?: Usage;
};
export type Dispatcher = ReturnType<typeof createDispatcher>;
export type ToolResult = Awaited<ReturnType<Dispatcher["call"]>>;
/** Carries out a model's tool calls on one run. */
export declare function createDispatcher(run: RunTools): {
    /** Whether the run is known to be over, by the model's call or by its deadline. */
    readonly ended: boolean;
    /** Count a turn's tokens. A turn counts once, however many of its calls bring the usage. */
    noteUsage(usage: Usage, turn?: number): Promise<void>;
    /**
     * Carry out one call, whose arguments are an object or JSON text. The model's mistakes and the
     * lab's errors come back as results. A failed check cites the transcript, else the caller's line.
     */
    call(name: string, args?: unknown, { turn, toolUseId, usage }?: Citation): Promise<{
        /** JSON for the model: the reply, or `{error: {code, message, idempotencyKey?}}`. */
        content: string;
        isError: boolean;
        ended: boolean;
        /** A content block for the next user message. */
        toAnthropic: () => {
            type: "tool_result";
            tool_use_id: string;
            content: string;
            is_error: boolean;
        };
        /** The next message. */
        toOpenai: () => {
            role: "tool";
            tool_call_id: string;
            content: string;
        };
        /** An item for the next `input` of the Responses API. */
        toOpenaiResponses: () => {
            type: "function_call_output";
            call_id: string;
            output: string;
        };
    }>;
};
