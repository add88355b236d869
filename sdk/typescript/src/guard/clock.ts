// What time it is. The latest account counts, since an earlier one makes a round look younger.

import { checkedSeconds } from "./arguments.js";
import type { ChainReader } from "./chain.js";
import { grouped } from "./fraction.js";
import { MAX_CLOCK_GAP_SEC } from "./limits.js";

export type Clock = () => number;

/** The time to judge at, and how far the chain's own time is behind it. */
export async function present(
  reader: ChainReader,
  clock: Clock | undefined,
  claimed: number | undefined,
): Promise<{ now: number; nodeLagSec: number }> {
  let now = reader.timestamp;
  if (clock || !(await reader.isStaged())) {
    now = Math.max(now, checkedSeconds("The clock", clock ? clock() : Date.now() / 1_000));
  }
  if (claimed !== undefined) {
    if (claimed < now - MAX_CLOCK_GAP_SEC) {
      const past = `now is ${grouped(now - claimed)} s in the past.`;
      throw new RangeError(`${past} Leave it out, or give ${now}.`);
    }
    now = Math.max(now, claimed);
  }
  return { now, nodeLagSec: now - reader.timestamp };
}
