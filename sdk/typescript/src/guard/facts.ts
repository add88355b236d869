// What the guard decides on. Prices are dollars for one raw token, and times are Unix seconds.

import type { Address } from "./addresses.js";
import type { Fraction } from "./fraction.js";

export type Side = "buy" | "sell";

export const UNIT_MULTIPLIER = 10n ** 18n;

export interface Order {
  usdIn: number;
  side: Side;
  maxPremiumPct: number;
  maxSlippagePct: number;
  maxCostPct: number;
}

export interface TokenState {
  genuine: boolean;
  decimals: number;
  /** By its own pause or by the global one. */
  paused?: boolean;
  globalPaused?: boolean;
  oraclePaused?: boolean;
  walletBlocked?: boolean;
}

export interface Round {
  feed: Address;
  priceUsd: Fraction;
  updatedAt: number;
}

/** All the changes since the feed's last round, as one. */
export interface MultiplierChange {
  /** Unknown when no announcement can be read: the token keeps no history. */
  before?: bigint;
  after: bigint;
  effectiveAt: number;
  /** False when only the later changes could be read, so that earlier ones may be missing. */
  complete: boolean;
}

export interface Pool {
  address: Address;
  /** In millionths, as Uniswap's router takes it. */
  fee: number;
  priceUsd: Fraction;
  empty: boolean;
  /** The share of the order that fee and price impact would take. Unset without an order. */
  slippage?: Fraction;
}

export interface Facts {
  now: number;
  /** How long before `now` the other facts were true. */
  nodeLagSec: number;
  token: TokenState;
  round?: Round;
  multiplierChange?: MultiplierChange;
  /** Unset when the pool is not the token's own, or the token has none. */
  pool?: Pool;
  /** Unset on a market that has no feed for USDG, where it counts as one dollar. */
  usdgRound?: Round;
}
