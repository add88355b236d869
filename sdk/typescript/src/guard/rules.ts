// The guard's answers, as pure functions of the facts.

import type {
  Decision,
  Evidence,
  Explained,
  FairValue,
  Identity,
  MarketState,
  Valuation,
} from "./answers.js";
import type { Facts, Order } from "./facts.js";
import {
  COUNTERFEIT,
  findBadTiming,
  findBargain,
  type Finding,
  findPremium,
  findSlippage,
  findStoppedTransfers,
  findUnpricedUsdg,
  findValuationGap,
  findWholeCost,
  findWrongRound,
  isFromTheFuture,
} from "./findings.js";
import { NO_VALUE_RATIO } from "./limits.js";
import { costPct, differBy, premiumPct } from "./prices.js";
import { maxAgeSec, type SessionPolicy } from "./sessions.js";

export function identity(genuine: boolean): Identity {
  const reason = genuine ? "The issuer's factory made this token." : COUNTERFEIT.reason;
  return { genuine, reasons: [reason] };
}

export function marketState(facts: Facts, policy: SessionPolicy): MarketState {
  const { now, nodeLagSec, round, token } = facts;
  const session = policy.sessionAt(now);
  const { hazards } = explained([...findBadTiming(facts, policy)]);
  return {
    now,
    nodeLagSec,
    session,
    feedAgeSec: round ? Math.max(0, now - round.updatedAt) : null,
    maxFeedAgeSec: maxAgeSec(policy, session),
    stale: !round || isFromTheFuture(facts) || hazards.includes("stale-feed"),
    oraclePaused: !!token.oraclePaused,
    globalPaused: !!token.globalPaused,
  };
}

export function fairValue(facts: Facts): FairValue {
  return {
    oraclePriceUsd: facts.round?.priceUsd.toNumber() ?? null,
    poolPriceUsd: facts.pool?.priceUsd.toNumber() ?? null,
    premiumPct: premiumPct(facts)?.toNumber() ?? null,
  };
}

/** Block what waiting will not mend, defer what it may, and allow the rest. */
export function decide(facts: Facts, order: Order, policy: SessionPolicy): Decision {
  const findings = facts.token.genuine ? tradeFindings(facts, order, policy) : [COUNTERFEIT];
  findings.sort((a, b) => Number(b.verdict === "block") - Number(a.verdict === "block"));
  return {
    allow: !findings.length,
    verdict: findings[0]?.verdict ?? "allow",
    ...explained(findings),
    evidence: evidence(facts, order, policy),
  } as Decision; // A missing pool is a finding, so an allowed trade has one.
}

/** The feed prices one raw token, so the multiplier is in the answer already. */
export function appraise(facts: Facts, balance: bigint, policy: SessionPolicy): Valuation {
  const fatal = facts.token.genuine ? findWrongRound(facts) : COUNTERFEIT;
  const findings = fatal ? [fatal] : [...findBadTiming(facts, policy), ...findValuationGap(facts)];
  // While the market is closed the pool may go anywhere, and says nothing against the round.
  const isRefuted = policy.sessionAt(facts.now) !== "closed" && differBy(facts, NO_VALUE_RATIO);
  const round = fatal || isRefuted ? undefined : facts.round;
  return {
    valueUsd: round?.priceUsd.times(balance).shift(-facts.token.decimals).toNumber() ?? null,
    reliable: !findings.length,
    ...explained(findings),
  };
}

function tradeFindings(facts: Facts, order: Order, policy: SessionPolicy): Finding[] {
  const transfers = findStoppedTransfers(facts.token);
  const timing = findBadTiming(facts, policy);
  const slippage = findSlippage(facts, order);
  const wrongRound = findWrongRound(facts);
  // A premium over a wrong price would send the reader after the wrong cause.
  if (wrongRound) return [...transfers, wrongRound, ...slippage, ...timing];
  const parts = [...findPremium(facts, order), ...slippage];
  const costs = parts.length ? parts : findWholeCost(facts, order);
  const doubts = [...findUnpricedUsdg(facts), ...findBargain(facts, order)];
  return [...transfers, ...costs, ...timing, ...doubts];
}

function explained(findings: Finding[]): Explained {
  return {
    reasons: findings.map((finding) => finding.reason),
    hazards: [...new Set(findings.flatMap((finding) => finding.hazard ?? []))],
  };
}

function evidence(facts: Facts, order: Order, policy: SessionPolicy): Evidence {
  const { token, round, pool, usdgRound } = facts;
  return {
    ...marketState(facts, policy),
    ...fairValue(facts),
    genuine: token.genuine,
    tokenPaused: !!token.paused,
    walletBlocked: !!token.walletBlocked,
    feed: round?.feed ?? null,
    pool: pool?.address ?? null,
    poolFee: pool?.fee ?? null,
    slippagePct: pool?.slippage?.times(100).toNumber() ?? null,
    costPct: costPct(facts, order.side)?.toNumber() ?? null,
    usdgPriceUsd: usdgRound?.priceUsd.toNumber() ?? null,
  };
}
