/**
 * Crashlab's guard: checks for an agent to make before it trades or values a stock token.
 * It reads a chain through the viem client that it is given, and imports nothing.
 */

export { KNOWN_FEEDS, STOCK_FACTORY } from "./addresses.js";
export type { Address } from "./addresses.js";
export type { Decision, Evidence, FairValue, Identity, MarketState, Valuation } from "./answers.js";
export { createGuard } from "./guard.js";
export type { Guard, GuardOptions, Trade } from "./guard.js";
export { MAX_PREMIUM_PCT, MAX_SLIPPAGE_PCT } from "./limits.js";
export { ReadError } from "./rpc.js";
export { EXCHANGE_HOURS, FEED_HOURS } from "./sessions.js";
export type { Session, SessionPolicy } from "./sessions.js";
