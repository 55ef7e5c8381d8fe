// The times in a trace's rows, and their unit.
import { TraceError } from "./error.js";
import type { TimeUnit } from "./option-table.js";
import { type Field, fieldKey, type RowFields, toNumber } from "./rows/fields.js";
import { badRow, quote } from "./rows/row.js";

export const MS_PER_UNIT: Record<TimeUnit, number> = { s: 1000, ms: 1, us: 1e-3, ns: 1e-6 };

/** ISO 8601, also with a space for the T, as in Azure's traces. */
const DATE_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d+))?\s*(Z|[+-]\d\d:?\d\d)?$/;

/** Unix times from late 2017 to 2033. */
const RECENT_UNIX_MS = { min: 1.5e12, max: 2e12 };

/** A slowdown factor from here on is nearer to 1000 than to 1, by ratio. */
const MIN_CONVERTING_FACTOR = 32;

/** Over 100 requests a second are rare in one trace, whereas whole seconds read as milliseconds mostly give more. */
const MIN_USUAL_GAP_MS = 10;
/** Fewer rows may be one burst. */
const MIN_ROWS_FOR_A_RATE = 50;

/** Only the gaps between rows matter, so a time without a zone is taken as UTC, which has no summer time. */
export function dateMsOf(value: unknown): number | undefined {
  const date = typeof value === "string" ? DATE_TIME.exec(value.trim()) : null;
  if (!date) return undefined;
  const [, day, time, fraction = "0", zone = "Z"] = date;
  return Date.parse(`${day}T${time}${zone}`) + 1000 * Number(`0.${fraction}`);
}

function timestampField(fields: RowFields): Field {
  const field = fields.get("timestamp");
  if (field) return field;
  throw fields.missing("timestamp", "timestamp");
}

/** How a file writes its times. */
export type TimeForm = "date" | "number" | "decimal-comma";

/** In `1,125` the comma may mark decimals or thousands. */
const COMMA_BEFORE_THREE_DIGITS = /^[1-9]\d{0,2},\d{3}$/;

/** `rows` are the file's first. It throws if they leave the meaning of a comma open. */
export function timeFormOf(rows: RowFields[]): TimeForm {
  const fields = rows.map(timestampField);
  if (dateMsOf(fields[0].value) !== undefined) return "date";
  const texts = fields.map(({ value }) => String(value).trim());
  if (texts.some((text) => /^\d+,\d+$/.test(text) && !COMMA_BEFORE_THREE_DIGITS.test(text)))
    return "decimal-comma";
  const unclear = texts.findIndex((text) => COMMA_BEFORE_THREE_DIGITS.test(text));
  if (unclear < 0 || texts.some((text) => /\.|,.*,/.test(text))) return "number";
  // Times never go back, so after 45 the next cannot be 1.125.
  if (toNumber(texts[unclear - 1]) > withDecimalComma(texts[unclear])) return "number";
  const problem = `the comma in ${fields[unclear].name} ${quote(texts[unclear])} may mark decimals or thousands`;
  throw badRow(rows[unclear].row, `${problem}; save the times with a decimal point and no separators`);
}

function withDecimalComma(value: unknown): number {
  return toNumber(typeof value === "string" ? value.replace(",", ".") : value);
}

const TIME_PARSERS: Record<TimeForm, (value: unknown) => number | undefined> = {
  date: dateMsOf,
  number: toNumber,
  "decimal-comma": withDecimalComma,
};

/** A row's time as the file counts it, or in milliseconds for a date. */
export function timestampOf(fields: RowFields, form: TimeForm): number {
  const { name, value } = timestampField(fields);
  const timestamp = TIME_PARSERS[form](value);
  if (timestamp !== undefined && Number.isFinite(timestamp)) return timestamp;
  const expected = "a number or a time such as 2024-03-05 09:00:01.25, in the same form on every row";
  throw badRow(fields.row, `${name} must be ${expected}, got ${quote(value)}`);
}

/** The unit of the numeric times of a trace that starts with `rows`. It throws if the rows leave any doubt. */
export function timeUnitOf(
  rows: RowFields[],
  formatUnit: TimeUnit | undefined,
  slowdownFactor = 1,
): TimeUnit {
  const { path } = rows[0].row;
  const { name } = timestampField(rows[0]);
  if (fieldKey(name) === "timestampms") return "ms";
  const timeForm = timeFormOf(rows);
  const times = rows.map((fields) => timestampOf(fields, timeForm));
  const isUnixTimeIn = (unit: TimeUnit): boolean => {
    const ms = times[0] * MS_PER_UNIT[unit];
    return ms >= RECENT_UNIX_MS.min && ms <= RECENT_UNIX_MS.max;
  };
  if (isUnixTimeIn("ms")) return "ms";
  // A factor of 1000 turns seconds into milliseconds, and no one means it to do so twice.
  if (slowdownFactor === MS_PER_UNIT.s) return "ms";
  if (formatUnit === "s") {
    if (slowdownFactor < MIN_CONVERTING_FACTOR) return formatUnit;
    const doubt = `${path} counts seconds, and a slowdown factor of ${slowdownFactor} may be meant to convert them`;
    throw TraceError.invalidOption("traceTimeUnit", `is needed: ${doubt}; give ms if so, and s if not`);
  }
  if (slowdownFactor === MS_PER_UNIT.us || slowdownFactor === MS_PER_UNIT.ns) return "ms";
  // Other traces are often put into Mooncake's fields without a change to their times. Its own are whole numbers.
  const fractional = times.find((time) => !Number.isInteger(time));
  const isOtherUnixTime = (["s", "us", "ns"] as const).some(isUnixTimeIn);
  const mayBeWholeSeconds = slowdownFactor === 1 && isTooDenseForMs(times);
  if (formatUnit && fractional === undefined && !isOtherUnixTime && !mayBeWholeSeconds) return formatUnit;
  const example = fractional ?? times.find((time) => time > 0) ?? 0;
  const doubt = `${path} does not say what unit a ${name} such as ${example} is in`;
  throw TraceError.invalidOption("traceTimeUnit", `is needed: ${doubt}; give s, ms, us or ns`);
}

/** Times that are all equal mean the same in any unit. */
function isTooDenseForMs(times: number[]): boolean {
  const meanGap = (times[times.length - 1] - times[0]) / (times.length - 1);
  return times.length >= MIN_ROWS_FOR_A_RATE && meanGap > 0 && meanGap < MIN_USUAL_GAP_MS;
}
