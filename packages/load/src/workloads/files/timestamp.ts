// The time of a trace's row.
import { badRow, type Field, fieldKey, quote, type RowFields, toNumber } from "@llmkit/traces/rows";

/** ISO 8601, also with a space for the T, as in Azure's traces. */
const DATE_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d+))?\s*(Z|[+-]\d\d:\d\d)?$/;

/** Unix times from late 2017 to 2033, in seconds. */
const RECENT_UNIX_SECONDS = { min: 1.5e9, max: 2e9 };

const OTHER_UNITS = [
  { name: "seconds", perSecond: 1 },
  { name: "microseconds", perSecond: 1e6 },
  { name: "nanoseconds", perSecond: 1e9 },
];

/** A row's time in milliseconds. The file gives a number of them, or a date and time. */
export function timestampOf(fields: RowFields): number {
  const field = timestampField(fields);
  const date = typeof field.value === "string" ? DATE_TIME.exec(field.value.trim()) : null;
  const timestamp = date ? millisecondsOf(date) : toNumber(field.value);
  if (Number.isFinite(timestamp)) return timestamp;
  const expected = "a number of milliseconds, or a time such as 2024-03-05 09:00:01.25";
  throw badRow(fields.row, `${field.name} must be ${expected}, got ${quote(field.value)}`);
}

/** Throws if a trace's first row shows another unit, in which the trace would run a thousand times off. */
export function checkMilliseconds(fields: RowFields): void {
  const { name, value } = timestampField(fields);
  if (fieldKey(name) === "timestampms") return;
  const unit = OTHER_UNITS.find(({ perSecond }) => {
    const seconds = toNumber(value) / perSecond;
    // Qwen's published traces have this field, and count seconds from 0.
    if (perSecond === 1 && fields.get("parentChat")) return Number.isFinite(seconds);
    return seconds >= RECENT_UNIX_SECONDS.min && seconds <= RECENT_UNIX_SECONDS.max;
  });
  if (!unit) return;
  const fix = `give a slowdown factor of ${1000 / unit.perSecond}, or else name the field timestamp_ms`;
  throw badRow(fields.row, `${name} ${quote(value)} seems to be in ${unit.name}, not milliseconds; ${fix}`);
}

function timestampField(fields: RowFields): Field {
  const field = fields.get("timestamp");
  if (field) return field;
  throw fields.missing("timestamp", "timestamp");
}

/** Only the gaps between rows matter, so a time without a zone is taken as UTC, which has no summer time. */
function millisecondsOf([, day, time, fraction = "0", zone = "Z"]: RegExpExecArray): number {
  return Date.parse(`${day}T${time}${zone}`) + 1000 * Number(`0.${fraction}`);
}
