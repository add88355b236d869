// The days on which the New York Stock Exchange is closed, or closes early.
// A day is a Date whose UTC fields give New York's date.

const [SUNDAY, MONDAY, THURSDAY, SATURDAY] = [0, 1, 4, 6];
const DAY_MS = 86_400_000;
/** No rule foretells these. */
const UNPLANNED_CLOSURES = ["2025-01-09"];

export function isTradingDay(day: Date): boolean {
  const isWeekend = [SATURDAY, SUNDAY].includes(day.getUTCDay());
  return !isWeekend && !isAmong(holidays(day.getUTCFullYear()), day);
}

/** Whether a trading day ends at 13:00. */
export function closesEarly(day: Date): boolean {
  const year = day.getUTCFullYear();
  const afterThanksgiving = later(thanksgiving(year), 1);
  return isAmong([dateOf(year, 7, 3), afterThanksgiving, dateOf(year, 12, 24)], day);
}

function holidays(year: number): Date[] {
  return [
    observed(dateOf(year, 1, 1)), // On a Saturday it moves into the old year, and is not kept.
    weekdayFrom(dateOf(year, 1, 15), MONDAY), // Martin Luther King Jr. Day.
    weekdayFrom(dateOf(year, 2, 15), MONDAY), // Washington's Birthday.
    later(easter(year), -2),
    weekdayFrom(dateOf(year, 5, 25), MONDAY), // Memorial Day.
    observed(dateOf(year, 6, 19)),
    observed(dateOf(year, 7, 4)),
    weekdayFrom(dateOf(year, 9, 1), MONDAY), // Labor Day.
    thanksgiving(year),
    observed(dateOf(year, 12, 25)),
    ...UNPLANNED_CLOSURES.map((closure) => new Date(closure)),
  ];
}

function thanksgiving(year: number): Date {
  return weekdayFrom(dateOf(year, 11, 22), THURSDAY);
}

/** The Sunday after the paschal full moon, by the rule that holds from 1900 to 2199. */
function easter(year: number): Date {
  const daysToFullMoon = (19 * (year % 19) + 24) % 30;
  const fullMoon = dateOf(year, 3, 21 + daysToFullMoon - (daysToFullMoon >= 28 ? 1 : 0));
  return weekdayFrom(later(fullMoon, 1), SUNDAY);
}

/** A holiday that falls on a weekend is kept on the nearest weekday. */
function observed(day: Date): Date {
  if (day.getUTCDay() === SATURDAY) return later(day, -1);
  return day.getUTCDay() === SUNDAY ? later(day, 1) : day;
}

/** The first such weekday on or after the day. */
function weekdayFrom(day: Date, weekday: number): Date {
  return later(day, (weekday - day.getUTCDay() + 7) % 7);
}

export function dateOf(year: number, month: number, day: number): Date {
  return new Date(Date.UTC(year, month - 1, day));
}

export function later(day: Date, days: number): Date {
  return new Date(day.getTime() + days * DAY_MS);
}

function isAmong(days: Date[], day: Date): boolean {
  return days.some((each) => each.getTime() === day.getTime());
}
