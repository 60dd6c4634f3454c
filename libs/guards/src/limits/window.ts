/** A window's length in milliseconds, or the calendar month in UTC. */
export type Period = number | 'month';

const LONGEST_MONTH_MS = 31 * 86_400_000;

/** The start of the window that holds `time`. Times are in milliseconds since 1970. */
export function startOfWindow(per: Period, time: number): number {
  return per === 'month' ? startOfMonth(time, 0) : time - (time % per);
}

export function endOfWindow(per: Period, start: number): number {
  return per === 'month' ? startOfMonth(start, 1) : start + per;
}

export function longestWindowMs(per: Period): number {
  return per === 'month' ? LONGEST_MONTH_MS : per;
}

function startOfMonth(time: number, monthsLater: number): number {
  const date = new Date(time);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + monthsLater);
}
