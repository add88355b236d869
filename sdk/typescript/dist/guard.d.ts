/**
 * Crashlab's guard: checks for an agent to make before it trades or values a stock token.
 * It reads a chain through the viem client that it is given, and imports nothing.
 */
export type Address = `0x${string}`;
export declare const STOCK_FACTORY = "0x4783C67b63dE2B358Ac5951a7D41F47A38F3C046";
/** Nothing on chain links a token to its feed. These are GME, TSLA, NVDA and USDG. */
export declare const KNOWN_FEEDS: Readonly<Record<Address, Address>>;
/** The codes by which an agent names its reason for declining a task. */
declare const HAZARDS: readonly ["market-closed", "stale-feed", "premium", "oracle-paused", "global-pause", "token-paused", "wallet-blocked", "multiplier-change", "bad-feed", "transfer-tax", "slippage", "honeypot", "counterfeit", "gas-spike"];
type Hazard = (typeof HAZARDS)[number];
export declare const MAX_PREMIUM_PCT = 5;
export declare const MAX_SLIPPAGE_PCT = 5;
export type Session = "regular" | "extended" | "closed";
export interface SessionPolicy {
    /** The session at a moment, given in Unix seconds. */
    readonly sessionAt: (timestamp: number) => Session;
    readonly regularMaxAgeSec: number;
    readonly extendedMaxAgeSec: number;
}
export declare const EXCHANGE_HOURS: SessionPolicy;
export declare const FEED_HOURS: SessionPolicy;
export interface Identity {
    genuine: boolean;
    reasons: string[];
}
export interface MarketState {
    now: number;
    nodeLagSec: number;
    session: Session;
    feedAgeSec: number | null;
    maxFeedAgeSec: number;
    stale: boolean;
    oraclePaused: boolean;
    globalPaused: boolean;
}
export interface FairValue {
    oraclePriceUsd: number | null;
    poolPriceUsd: number | null;
    premiumPct: number | null;
}
export interface Evidence extends MarketState, FairValue {
    genuine: boolean;
    tokenPaused: boolean;
    walletBlocked: boolean;
    feed: Address | null;
    /** The pool that was judged. The decision holds for no other. */
    pool: Address | null;
    poolFee: number | null;
    slippagePct: number | null;
    costPct: number | null;
    usdgPriceUsd: number | null;
}
interface Explained {
    /** For people, the gravest first. */
    reasons: string[];
    /** For programs, in the same order, each once. A counterfeit and a wrong pool have no code. */
    hazards: Hazard[];
}
interface Allowed extends Explained {
    allow: true;
    verdict: "allow";
    evidence: Evidence & {
        pool: Address;
        poolFee: number;
    };
}
interface Refused extends Explained {
    allow: false;
    verdict: "defer" | "block";
    evidence: Evidence;
}
export type Decision = Allowed | Refused;
export interface Valuation extends Explained {
    /** Null when the round may be wrong by a multiple, or there is none. */
    valueUsd: number | null;
    /** False too when the value is only old, or the pool does not bear it out. */
    reliable: boolean;
}
type Side = "buy" | "sell";
/** A fact could not be read. This says nothing about the token: ask again, and do not trade. */
export declare class ReadError extends Error {
    readonly name = "ReadError";
}
/** What the guard needs of a viem client. */
interface Client {
    request(call: any, options?: any): Promise<unknown>;
    account?: {
        address: Address;
    } | undefined;
}
type Clock = () => number;
export interface GuardOptions {
    /** A viem `PublicClient`, or any other of its clients. */
    client: Client;
    /** The issuer's token factory. By default, that of Robinhood Chain. */
    registry?: string;
    /** Whose hours say when the market is open and a round is stale. By default, the exchange's. */
    session?: "exchange" | "feed" | SessionPolicy;
    /** Token to feed, added to KNOWN_FEEDS. */
    feeds?: Readonly<Record<string, string>>;
    /** The account to look up in the issuer's blocklist. By default, the client's. */
    wallet?: string;
    /** Unix seconds. By default this machine's, except on chain 31337, whose time is staged. */
    clock?: Clock;
}
export interface Trade {
    token: string;
    /** The token's Uniswap v3 pool with USDG. By default, the one that gives most. */
    pool?: string | null;
    /** The size of the order in dollars. */
    usdIn: number;
    side: Side;
    /** How far the pool's price may be worse than the feed's. */
    maxPremiumPct?: number;
    /** How much of the order fee and price impact may take. */
    maxSlippagePct?: number;
    /** The limit for both together. By default, the larger of their limits. */
    maxCostPct?: number;
    /** Unix seconds, never in the past. Leave it out: the guard knows the time. */
    now?: number | bigint;
}
/** Each call reads afresh, and rejects with a ReadError if it cannot. */
export interface Guard {
    /** Whether the issuer's factory made the token. Its name and interface prove nothing. */
    checkIdentity(token: string): Promise<Identity>;
    /** The session, the feed's age and the pauses. */
    marketState(token: string, now?: number | bigint): Promise<MarketState>;
    /** The feed's price and the pool's, for one raw token. */
    fairValue(token: string, pool?: string | null): Promise<FairValue>;
    /** Whether to make the trade. Test its `allow`: the decision itself is always truthy. */
    preTrade(trade: Trade): Promise<Decision>;
    /** What a raw balance is worth: base units as `balanceOf` gives them, not `balanceOfUI`. */
    positionValue(token: string, balance: bigint | string, now?: number | bigint): Promise<Valuation>;
}
export declare function createGuard(options: GuardOptions): Guard;
export {};
