// How the multiplier has changed since a round. The token remembers only its last announcement.

import type { Address } from "./addresses.js";
import type { ChainReader } from "./chain.js";
import type { MultiplierChange } from "./facts.js";

export async function changeSince(
  reader: ChainReader,
  token: Address,
  since: number,
  now: number,
): Promise<MultiplierChange | undefined> {
  const latest = await reader.latestAnnouncement(token);
  if (latest.effectiveAt <= since) return undefined;
  const pending = latest.effectiveAt > now;
  const change = {
    after: pending ? latest.current : latest.scheduled,
    effectiveAt: Math.min(latest.effectiveAt, now),
    complete: false,
  };

  const logged = reader.announcements(token);
  const { value: newest } = await logged.next();
  if (newest?.scheduled !== latest.scheduled || newest.effectiveAt !== latest.effectiveAt) {
    // Until a change takes effect, the token still shows the multiplier from before it.
    const isShown = pending || latest.current !== latest.scheduled;
    return isShown ? { ...change, before: latest.current } : change;
  }

  let before = newest.current;
  for await (const earlier of logged) {
    const tookEffect = earlier.scheduled === before;
    if (tookEffect && earlier.effectiveAt <= since) return { ...change, before, complete: true };
    if (!tookEffect && earlier.current !== before) break; // A log is missing between the two.
    before = earlier.current;
  }
  return { ...change, before };
}
