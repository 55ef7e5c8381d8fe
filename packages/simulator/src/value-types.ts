// The value types that the option table and the faults share.
import { type Bounds, DAY_MS, decimal, integer, nonEmpty, text, type ValueType } from "@llmkit/core";

/** The longest prompt or output. A request's tokens are held in plain arrays. */
export const MAX_TOKENS = 2 ** 24;

export const delayMs: ValueType<number> = { ...decimal({ min: 0, max: DAY_MS }), placeholder: "ms" };

/** A whole number, which a flag may also give with an exponent, as in `--kv-tokens 1e6`. */
export function count(bounds: Bounds): ValueType<number> {
  return { ...integer(bounds), parse: decimal().parse };
}

export const nonEmptyText: ValueType<string> = nonEmpty(text);
