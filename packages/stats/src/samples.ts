import { StatsError } from "./error.js";

/** Numbers in any order: an array, a typed array or another iterable. Never modified. */
export type Samples = Iterable<number> | ArrayLike<number>;

/** Checks each value before conversion, which would quietly turn `null` into 0 and `"7"` into 7. */
export function sortedCopy(values: Samples): Float64Array {
  if (typeof values !== "object" || values === null) {
    throw new StatsError("invalid-argument", `values must be a list of numbers, got ${describe(values)}`);
  }
  const list = ("length" in values ? values : Array.from(values)) as ArrayLike<unknown>;
  if (list.length === 0) throw new StatsError("empty-input", "values is empty");
  const copy = new Float64Array(list.length);
  for (let i = 0; i < copy.length; i++) {
    const value = list[i];
    if (typeof value !== "number" || Number.isNaN(value)) {
      throw new StatsError("invalid-value", `values[${i}] is ${describe(value)}, not a number`);
    }
    copy[i] = value;
  }
  return copy.sort();
}

export function sortedFiniteCopy(values: Samples): Float64Array {
  const sorted = sortedCopy(values);
  if (sorted[0] === -Infinity || sorted[sorted.length - 1] === Infinity) {
    throw new StatsError("invalid-value", "values holds an infinity, so its mean is undefined");
  }
  return sorted;
}

export function checkPercent(p: number): void {
  if (typeof p !== "number" || !(p >= 0 && p <= 100)) {
    throw new StatsError("invalid-argument", `p must be from 0 to 100, got ${describe(p)}`);
  }
}

/** Shows a refused value in an error message. */
export function describe(value: unknown): string {
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}
