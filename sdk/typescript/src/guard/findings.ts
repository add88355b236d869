// Each thing that can be wrong with a trade or a valuation, as a pure function of the facts.

import type { Hazard } from "../hazards.js";
import { type Facts, type Order, type TokenState, UNIT_MULTIPLIER } from "./facts.js";
import { Fraction, grouped, ZERO } from "./fraction.js";
import {
  ABSURD_PRICE_USD,
  ABSURD_RATIO,
  HEARTBEAT_MAX_AGE_SEC,
  MAX_BARGAIN_PCT,
  MAX_CLOCK_GAP_SEC,
  MAX_MULTIPLIER_CHANGE_PCT,
  MAX_VALUATION_GAP_PCT,
} from "./limits.js";
import { costPct, differBy, poolConfirmsRound, premiumPct } from "./prices.js";
import { EXCHANGE_HOURS, maxAgeSec, type SessionPolicy } from "./sessions.js";

export type Finding = { verdict: "block" | "defer"; hazard: Hazard | null; reason: string };
type Findings = Generator<Finding, void>;

function block(hazard: Hazard | null, reason: string): Finding {
  return { verdict: "block", hazard, reason };
}

function defer(hazard: Hazard, reason: string): Finding {
  return { verdict: "defer", hazard, reason };
}

export const COUNTERFEIT = block(
  null,
  "The issuer's factory did not make this token, whatever it calls itself.",
);

export function* findStoppedTransfers(token: TokenState): Findings {
  if (token.globalPaused) yield block("global-pause", "The issuer has paused all stock tokens.");
  else if (token.paused) yield block("token-paused", "The issuer has paused this token.");
  if (token.walletBlocked) yield block("wallet-blocked", "The issuer has blocked this wallet.");
}

/** Why the feed's answer is no price at all, as opposed to an old one. */
export function findWrongRound(facts: Facts): Finding | undefined {
  if (!facts.round) return defer("bad-feed", "No known price feed answers for this token.");
  const { priceUsd } = facts.round;
  if (!(priceUsd.above(0) && priceUsd.below(ABSURD_PRICE_USD))) {
    return block("bad-feed", `The feed answers $${priceUsd}, which is no stock's price.`);
  }
  if (isFromTheFuture(facts)) {
    return defer("bad-feed", "The feed's last round is dated in the future.");
  }
  if (isOutdatedByMultiplier(facts)) {
    const reason = "The multiplier may have changed sharply since the feed's last round.";
    return defer("multiplier-change", reason);
  }
  if (differBy(facts, ABSURD_RATIO)) {
    return block("bad-feed", `${bothPrices(facts)}: one of them is broken.`);
  }
}

export function isFromTheFuture({ round, now }: Facts): boolean {
  return !!round && round.updatedAt > now + MAX_CLOCK_GAP_SEC;
}

function isOutdatedByMultiplier(facts: Facts): boolean {
  const { multiplierChange: change, round, now } = facts;
  if (!change || !round) return false;
  if (change.effectiveAt <= round.updatedAt || change.effectiveAt > now) return false;
  // Where the size is unknown, measure from 1, at which every token starts.
  const before = change.before || UNIT_MULTIPLIER;
  const changePct = Fraction.of(change.after).over(before).minus(1).times(100);
  if (changePct.abs().above(MAX_MULTIPLIER_CHANGE_PCT)) return true;
  // That is blind to a reverse split back to 1, or to about 1, which the pool would show.
  if (!change.before) return change.after === UNIT_MULTIPLIER || !poolConfirmsRound(facts);
  const mayHideMore = !change.complete && before !== UNIT_MULTIPLIER;
  return mayHideMore && !poolConfirmsRound(facts);
}

export function* findPremium(facts: Facts, order: Order): Findings {
  const pct = againstPct(facts, order);
  if (pct.above(order.maxPremiumPct)) {
    const way = order.side === "buy" ? "above" : "below";
    const reason = `The pool's price is ${pct}% ${way} the feed's`;
    yield block("premium", `${reason}; the limit is ${order.maxPremiumPct}%.`);
  }
}

export function* findSlippage({ pool, token }: Facts, order: Order): Findings {
  const lostPct = pool?.slippage?.times(100);
  if (!pool) {
    yield block(null, "There is no such pool of this token and USDG.");
  } else if (pool.empty) {
    yield block("slippage", "The pool is empty.");
  } else if (!lostPct) {
    if (!token.paused) yield defer("slippage", "The order has not been quoted.");
  } else if (lostPct.above(order.maxSlippagePct)) {
    const reason = `Fee and price impact would take ${lostPct}% of this order`;
    yield block("slippage", `${reason}; the limit is ${order.maxSlippagePct}%.`);
  }
}

export function* findWholeCost(facts: Facts, order: Order): Findings {
  const lostPct = costPct(facts, order.side);
  if (lostPct?.above(order.maxCostPct)) {
    const isMostlySlippage = facts.pool?.slippage?.times(100).above(againstPct(facts, order));
    yield block(
      isMostlySlippage ? "slippage" : "premium",
      `Premium, fee and price impact would take ${lostPct}% of this order at the ` +
        `feed's price; the limit is ${order.maxCostPct}%.`,
    );
  }
}

export function* findBargain(facts: Facts, order: Order): Findings {
  const limitPct = Math.max(MAX_BARGAIN_PCT, order.maxPremiumPct);
  if (againstPct(facts, order).below(-limitPct)) yield disagreement(facts);
}

export function* findValuationGap(facts: Facts): Findings {
  if (premiumPct(facts)?.abs().above(MAX_VALUATION_GAP_PCT)) yield disagreement(facts);
}

export function* findUnpricedUsdg({ usdgRound: last, now }: Facts): Findings {
  if (last && (!last.priceUsd.above(0) || now - last.updatedAt > HEARTBEAT_MAX_AGE_SEC)) {
    yield defer("bad-feed", "The feed of USDG gives no current price.");
  }
}

export function* findBadTiming(facts: Facts, policy: SessionPolicy): Findings {
  if (facts.nodeLagSec > MAX_CLOCK_GAP_SEC) {
    const reason = `The node is behind: its latest block is ${grouped(facts.nodeLagSec)} s old`;
    yield defer("stale-feed", `${reason}; the limit is ${MAX_CLOCK_GAP_SEC} s.`);
  }
  if (policy.sessionAt(facts.now) === "closed") {
    yield defer("market-closed", "The market is closed.");
  }
  if (facts.token.oraclePaused) {
    yield defer("oracle-paused", "The issuer has paused the token's oracle.");
  }
  if (facts.round) yield* findOldRound(facts, facts.now - facts.round.updatedAt, policy);
}

function* findOldRound(facts: Facts, ageSec: number, policy: SessionPolicy): Findings {
  const session = policy.sessionAt(facts.now);
  const limitSec = maxAgeSec(policy, session);
  const age = `its last round is ${grouped(ageSec)} s old`;
  if (ageSec > limitSec) {
    yield defer("stale-feed", `The feed is stale: ${age}; the limit is ${grouped(limitSec)} s.`);
  } else if (ageSec > maxAgeSec(EXCHANGE_HOURS, session) && !poolConfirmsRound(facts)) {
    // A working feed is quiet only while the price is. A halted stock's is quiet regardless.
    const reason = `The feed may be halted: ${age}, and the pool's price does not confirm it.`;
    yield defer("stale-feed", reason);
  }
}

/** How much worse the pool's price is for the trader than the feed's. */
function againstPct(facts: Facts, order: Order): Fraction {
  return (premiumPct(facts) ?? ZERO).times(order.side === "buy" ? 1 : -1);
}

function disagreement(facts: Facts): Finding {
  return defer("bad-feed", `${bothPrices(facts)}: one of them is wrong.`);
}

function bothPrices({ round, pool }: Facts): string {
  return `The feed answers $${round?.priceUsd} and the pool $${pool?.priceUsd}`;
}
