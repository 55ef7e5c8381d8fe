const SECONDS_PER_MINUTE = 60;
const SECONDS_PER_HOUR = 3600;
/** A time of fewer than this many of a unit is given in the next smaller unit. */
const MIN_UNITS = 2;

/** An expected time, such as "40 s", "12 min" or "2.5 h". */
export function formatExpectedTime(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  if (seconds < MIN_UNITS * SECONDS_PER_MINUTE) return `${seconds} s`;
  if (seconds < MIN_UNITS * SECONDS_PER_HOUR) return `${Math.round(seconds / SECONDS_PER_MINUTE)} min`;
  return `${(seconds / SECONDS_PER_HOUR).toFixed(1)} h`;
}
