// How the pool's price and the feed's compare.

import type { Facts, Pool, Side } from "./facts.js";
import { type Fraction, ONE } from "./fraction.js";
import { CONFIRMING_GAP_PCT } from "./limits.js";

export function usdgPrice({ usdgRound }: Facts): Fraction {
  return usdgRound?.priceUsd.above(0) ? usdgRound.priceUsd : ONE;
}

/** An empty pool's price is whatever the last trade left, so it is not compared. */
function poolOverFeed({ round, pool }: Facts): Fraction | undefined {
  if (!round?.priceUsd.above(0) || !pool || pool.empty) return undefined;
  return pool.priceUsd.over(round.priceUsd);
}

export function premiumPct(facts: Facts): Fraction | undefined {
  return poolOverFeed(facts)?.minus(1).times(100);
}

/** Whether either price is that many times the other. */
export function differBy(facts: Facts, ratio: number): boolean {
  const actual = poolOverFeed(facts);
  return !!actual && !(actual.above(ONE.over(ratio)) && actual.below(ratio));
}

export function poolConfirmsRound(facts: Facts): boolean {
  return premiumPct(facts)?.abs().above(CONFIRMING_GAP_PCT) === false;
}

/** What the order brings over what it gives up, if the token is worth that price. */
export function valueKept(pool: Pool, side: Side, tokenUsd: Fraction): Fraction {
  const atMid = side === "buy" ? tokenUsd.over(pool.priceUsd) : pool.priceUsd.over(tokenUsd);
  return atMid.times(ONE.minus(pool.slippage ?? 0));
}

/** What premium, fee and price impact together take of the order, at the feed's price. */
export function costPct(facts: Facts, side: Side): Fraction | undefined {
  const { pool, round } = facts;
  if (!round || !pool?.slippage || !poolOverFeed(facts)?.above(0)) return undefined;
  return ONE.minus(valueKept(pool, side, round.priceUsd)).times(100);
}
