// What time it is. The latest account counts, since an earlier one makes a round look younger.

import { checkedSeconds } from "./arguments.js";
import type { ChainReader } from "./chain.js";
import { grouped } from "./fraction.js";
import { MAX_CLOCK_GAP_SEC } from "./limits.js";

export type Clock = () => number;

/** A clock that is never behind the chain's own time. */
export async function clockFor(reader: ChainReader, given: Clock | undefined): Promise<Clock> {
  if (!given && (await reader.isStaged())) return () => reader.timestamp;
  const clock = given ?? (() => Date.now() / 1_000);
  return () => Math.max(reader.timestamp, checkedSeconds("The clock", clock()));
}

/** The time to judge at, which a caller may move forward but not back. */
export function present(clockTime: number, claimed = clockTime): number {
  if (claimed < clockTime - MAX_CLOCK_GAP_SEC) {
    const past = `now is ${grouped(clockTime - claimed)} s in the past.`;
    throw new RangeError(`${past} Leave it out, or give ${clockTime}.`);
  }
  return Math.max(clockTime, claimed);
}
