// Checking what a caller passes. JavaScript's callers have had no compiler to do it.

import type { Address } from "./addresses.js";
import type { Order } from "./facts.js";
import { MAX_PREMIUM_PCT, MAX_SLIPPAGE_PCT } from "./limits.js";
import { EXCHANGE_HOURS, FEED_HOURS, type SessionPolicy } from "./sessions.js";

const YEAR_2100 = 4_102_444_800;

export function refuse(name: string, rule: string, value: unknown): never {
  const shown = typeof value === "string" ? JSON.stringify(value) : String(value);
  throw new RangeError(`${name} must be ${rule}, not ${shown.slice(0, 90)}.`);
}

/** A misspelt limit must not pass for the default. */
export function checkKeys(name: string, options: unknown, known: string[]): void {
  const listed = known.join(", ");
  if (!options || typeof options !== "object") {
    refuse(`The argument of ${name}`, `an object with ${listed}`, options);
  }
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown) throw new RangeError(`${name} has no option ${unknown}. It takes ${listed}.`);
}

/** The address in lower case, which is how the guard compares them. */
export function checkedAddress(name: string, value: unknown): Address {
  const text = typeof value === "string" ? value.trim().toLowerCase() : "";
  if (!/^0x[0-9a-f]{40}$/.test(text)) refuse(name, "an address, 0x and 40 hex digits", value);
  return text as Address;
}

/** A block's timestamp is a bigint in viem. */
export function checkedSeconds(name: string, value: unknown): number {
  const seconds = typeof value === "bigint" ? Number(value) : value;
  if (!(typeof seconds === "number" && 0 < seconds && seconds < YEAR_2100)) {
    refuse(name, "in Unix seconds, not milliseconds, before 2100", value);
  }
  return Math.floor(seconds);
}

export function checkedBalance(value: unknown): bigint {
  const isWhole = ["bigint", "string"].includes(typeof value) && /^\d{1,78}$/.test(`${value}`);
  if (!isWhole || BigInt(`${value}`) >= 2n ** 256n) {
    refuse("balance", "a whole number of base units, as a bigint or in digits", value);
  }
  return BigInt(`${value}`);
}

export function checkedOrder(given: { [Key in keyof Order]?: unknown }): Order {
  const { usdIn, side } = given;
  if (!(typeof usdIn === "number" && 0 < usdIn && usdIn < 1e15)) {
    refuse("usdIn", "a number above 0 and below 1e15 dollars", usdIn);
  }
  if (side !== "buy" && side !== "sell") refuse("side", '"buy" or "sell"', side);
  const limit = (name: keyof Order, usual: number) => checkedLimit(name, given[name] ?? usual);
  const maxPremiumPct = limit("maxPremiumPct", MAX_PREMIUM_PCT);
  const maxSlippagePct = limit("maxSlippagePct", MAX_SLIPPAGE_PCT);
  const maxCostPct = limit("maxCostPct", Math.max(maxPremiumPct, maxSlippagePct));
  return { usdIn, side, maxPremiumPct, maxSlippagePct, maxCostPct };
}

export function checkedPolicy(session: "exchange" | "feed" | SessionPolicy): SessionPolicy {
  if (session === "exchange") return EXCHANGE_HOURS;
  if (session === "feed") return FEED_HOURS;
  if (typeof session.sessionAt !== "function") {
    refuse("session", '"exchange", "feed" or a SessionPolicy', session);
  }
  checkKeys("session", session, Object.keys(EXCHANGE_HOURS));
  checkedLimit("regularMaxAgeSec", session.regularMaxAgeSec);
  checkedLimit("extendedMaxAgeSec", session.extendedMaxAgeSec);
  return session;
}

/** Nothing is above NaN, so it would be no limit at all. */
function checkedLimit(name: string, value: unknown): number {
  if (!(typeof value === "number" && 0 <= value && value < Infinity)) {
    refuse(name, "a number of 0 or more", value);
  }
  return value;
}
