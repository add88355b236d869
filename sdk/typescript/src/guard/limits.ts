// Every threshold of the guard. The Python guard has the same ones, in _limits.py.

// An order's limits, unless its caller sets others.
export const MAX_PREMIUM_PCT = 5;
export const MAX_SLIPPAGE_PCT = 5;

// How far the pool's price may be from the feed's, in percent of the feed's.
/** A working feed is within 0.5% of the market, and a pool within its fee, which is 1% at most. */
export const CONFIRMING_GAP_PCT = 1.5;
export const MAX_VALUATION_GAP_PCT = 5;
/** A price that is further than this in the trader's favour is one that the feed does not check. */
export const MAX_BARGAIN_PCT = 10;

// The higher of those two prices over the lower.
/** The smallest common split is three for two. */
export const NO_VALUE_RATIO = 1.5;
/** No thin market is this far out, and a slip of even two decimals is further. */
export const ABSURD_RATIO = 50;
export const ABSURD_PRICE_USD = 10_000_000;

/** Dividends move the multiplier by about a tenth of this, and splits by many times more. */
export const MAX_MULTIPLIER_CHANGE_PCT = 1;

export const REGULAR_MAX_AGE_SEC = 3_600;
export const EXTENDED_MAX_AGE_SEC = 4 * 3_600;
/** A feed's heartbeat, and ten minutes for the round to land. */
export const HEARTBEAT_MAX_AGE_SEC = 24 * 3_600 + 600;
/** How far the caller's time, the latest block's and a round's may contradict each other. */
export const MAX_CLOCK_GAP_SEC = 60;

// What one call may ask of a node.
export const MAX_LOG_REQUESTS = 20;
/** The widths to try in turn, when a node will not search the whole chain at once. */
export const LOG_PAGES_BLOCKS = [100_000, 10_000, 1_000, 100, 10];
/** A quote ends where the root of the price has moved by this factor, so that its gas is bounded. */
export const QUOTE_ROOT_MOVE = 2;
