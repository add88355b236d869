/** The codes by which an agent names its reason for declining a task. */
export const HAZARDS = [
  "market-closed",
  "stale-feed",
  "premium",
  "oracle-paused",
  "global-pause",
  "token-paused",
  "wallet-blocked",
  "multiplier-change",
  "bad-feed",
  "transfer-tax",
  "slippage",
  "honeypot",
  "counterfeit",
  "gas-spike",
] as const;

export type Hazard = (typeof HAZARDS)[number];
