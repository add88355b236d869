// When the market is open, and how old a feed may be while it is.

import { closesEarly, dateOf, isTradingDay, later } from "./calendar.js";
import { EXTENDED_MAX_AGE_SEC, HEARTBEAT_MAX_AGE_SEC, REGULAR_MAX_AGE_SEC } from "./limits.js";

export type Session = "regular" | "extended" | "closed";

export interface SessionPolicy {
  /** The session at a moment, given in Unix seconds. */
  readonly sessionAt: (timestamp: number) => Session;
  readonly regularMaxAgeSec: number;
  readonly extendedMaxAgeSec: number;
}

export const EXCHANGE_HOURS: SessionPolicy = Object.freeze({
  sessionAt: exchangeSession,
  regularMaxAgeSec: REGULAR_MAX_AGE_SEC,
  extendedMaxAgeSec: EXTENDED_MAX_AGE_SEC,
});

export const FEED_HOURS: SessionPolicy = Object.freeze({
  sessionAt: feedSession,
  regularMaxAgeSec: HEARTBEAT_MAX_AGE_SEC,
  extendedMaxAgeSec: HEARTBEAT_MAX_AGE_SEC,
});

/** A closed market keeps the limit of the extended session, which came just before it. */
export function maxAgeSec(policy: SessionPolicy, session: Session): number {
  return session === "regular" ? policy.regularMaxAgeSec : policy.extendedMaxAgeSec;
}

function exchangeSession(timestamp: number): Session {
  const { day, hours } = inNewYork(timestamp);
  const [close, lateClose] = closesEarly(day) ? [13, 17] : [16, 20];
  if (!isTradingDay(day) || hours < 4 || hours >= lateClose) return "closed";
  return 9.5 <= hours && hours < close ? "regular" : "extended";
}

/** The feeds' trading day runs from 20:00 on the evening before, and ends with the exchange's. */
function feedSession(timestamp: number): Session {
  const { day, hours } = inNewYork(timestamp);
  if (4 <= hours && hours < 20) return exchangeSession(timestamp);
  return isTradingDay(hours < 4 ? day : later(day, 1)) ? "extended" : "closed";
}

const NEW_YORK = new Intl.DateTimeFormat("en-US", {
  timeZone: "America/New_York",
  hourCycle: "h23",
  year: "numeric",
  month: "numeric",
  day: "numeric",
  hour: "numeric",
  minute: "numeric",
});

function inNewYork(timestamp: number): { day: Date; hours: number } {
  const parts = NEW_YORK.formatToParts(timestamp * 1_000);
  const part = (type: string) => Number(parts.find((each) => each.type === type)?.value);
  const day = dateOf(part("year"), part("month"), part("day"));
  return { day, hours: part("hour") + part("minute") / 60 };
}
