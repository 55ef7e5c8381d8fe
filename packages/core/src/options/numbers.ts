// The numeric value types. They parse the text themselves, because yargs would take `abc` as NaN, `0x10` as 16
// and an empty value as 0.
import { formatRanges, parseRanges } from "../ranges.js";
import { formatBytes, parseSize } from "../sizes.js";
import { showGiven, type ValueType } from "./value-type.js";

/** Both ends are included. */
export interface Bounds {
  min: number;
  max?: number;
}

export interface DecimalBounds {
  min?: number;
  /** A lower end that is itself refused. */
  above?: number;
  /** Without an upper end, the number must be finite. `max: Infinity` also accepts `inf`. */
  max?: number;
  /** An upper end that is itself refused. */
  below?: number;
}

const MS_PER_UNIT: Record<string, number> = { "": 1000, ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** The longest `duration`, unless an option sets another. */
export const DAY_MS = 24 * MS_PER_UNIT.h;

function isWholeWithin(given: unknown, min: number, max: number = Number.MAX_SAFE_INTEGER): boolean {
  return typeof given === "number" && Number.isInteger(given) && min <= given && given <= max;
}

function describeBounds({ min, max }: Bounds, format: (value: number) => string): string {
  return max === undefined ? `from ${format(min)} up` : `from ${format(min)} to ${format(max)}`;
}

export function integer(bounds: Bounds): ValueType<number> {
  const range = describeBounds(bounds, String);
  return {
    placeholder: "n",
    expects: "a whole number",
    range,
    parse: (text) => (/^\s*[+-]?\d+(_\d+)*\s*$/.test(text) ? Number(text.replaceAll("_", "")) : undefined),
    findProblem(given) {
      if (isWholeWithin(given, bounds.min, bounds.max)) return undefined;
      return `must be a whole number ${range}, got ${showGiven(given)}`;
    },
  };
}

/** A number of bytes, typed with or without a unit. */
export function size(bounds: Bounds): ValueType<number> {
  const range = describeBounds(bounds, formatBytes);
  return {
    placeholder: "size",
    expects: "a size in whole bytes, such as 4096, 16M, 16MiB or 1.5 GB",
    range,
    parse: parseSize,
    findProblem(given) {
      if (isWholeWithin(given, bounds.min, bounds.max)) return undefined;
      return `must be a whole number of bytes ${range}, got ${showGiven(given)}`;
    },
    format: formatBytes,
  };
}

export function decimal(bounds: DecimalBounds = {}): ValueType<number> {
  const { min = -Number.MAX_VALUE, above = -Infinity, max = Number.MAX_VALUE, below } = bounds;
  const range = describeDecimalBounds(bounds);
  return {
    placeholder: "x",
    expects: "a number",
    range: range || undefined,
    parse(text) {
      if (/^\s*inf(inity)?\s*$/i.test(text)) return Infinity;
      return /^\s*-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(text) ? Number(text) : undefined;
    },
    findProblem(given) {
      const isWithin = typeof given === "number" && given >= min && given > above && given <= max;
      if (isWithin && (below === undefined || given < below)) return undefined;
      return `must be a number${range && ` ${range}`}, got ${showGiven(given)}`;
    },
    format: (value) => (value === Infinity ? "inf" : String(value)),
  };
}

function describeDecimalBounds({ min, above, max, below }: DecimalBounds): string {
  const hasMax = max !== undefined && max !== Infinity;
  if (min !== undefined && below === undefined) {
    return describeBounds({ min, max: hasMax ? max : undefined }, String);
  }
  const ends: string[] = [];
  if (min !== undefined) ends.push(`at least ${min}`);
  if (above !== undefined) ends.push(`above ${above}`);
  if (hasMax) ends.push(`at most ${max}`);
  if (below !== undefined) ends.push(`below ${below}`);
  return ends.join(" and ");
}

/** A time. A program gives milliseconds, and a flag gives seconds or a number with its unit. */
export function duration({ min = 1, max = DAY_MS }: Partial<Bounds> = {}): ValueType<number> {
  const range = describeBounds({ min, max }, formatDuration);
  return {
    placeholder: "time",
    expects: `a time ${range}, such as 90, 1.5s or 10m`,
    range,
    parse(text) {
      const [, amount, unit] = /^\s*(\d+\.?\d*|\.\d+) ?(ms|s|m|h|)\s*$/.exec(text) ?? [];
      const ms = Math.round(Number(amount) * MS_PER_UNIT[unit]);
      // The range is checked here too, so that the error speaks of the units that a flag takes.
      return min <= ms && ms <= max ? ms : undefined;
    },
    findProblem(given) {
      if (typeof given === "number" && min <= given && given <= max) return undefined;
      return `must be a number of milliseconds from ${min} to ${max}, got ${showGiven(given)}`;
    },
    format: formatDuration,
  };
}

function formatDuration(ms: number): string {
  if (ms === 0) return "0";
  const unit = ["h", "m", "s"].find((each) => ms % MS_PER_UNIT[each] === 0) ?? "ms";
  return `${ms / MS_PER_UNIT[unit]}${unit}`;
}

/** A set of indexes, such as layers or experts, typed as `0-3,8`. */
export const indexRanges: ValueType<readonly number[]> = {
  placeholder: "n-m,…",
  expects: "numbers or ranges, such as 0-3,8",
  parse: parseRanges,
  findProblem(given) {
    const isList = Array.isArray(given) && given.length > 0;
    if (isList && given.every((index) => isWholeWithin(index, 0))) return undefined;
    return `must be a list of whole numbers from 0 up, got ${showGiven(given)}`;
  },
  format: formatRanges,
};
