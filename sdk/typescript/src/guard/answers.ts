// What the guard answers: plain JSON, with addresses in lower case.

import type { Hazard } from "../hazards.js";
import type { Address } from "./addresses.js";
import type { Session } from "./sessions.js";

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

export interface Explained {
  /** For people, the gravest first. */
  reasons: string[];
  /** For programs, in the same order, each once. A counterfeit and a wrong pool have no code. */
  hazards: Hazard[];
}

interface Allowed extends Explained {
  allow: true;
  verdict: "allow";
  evidence: Evidence & { pool: Address; poolFee: number };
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
