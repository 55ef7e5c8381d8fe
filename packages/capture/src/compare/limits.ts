// Applies a suite's rules. Bounds (`equals`, `min` and `max`) need no baseline, and a `tolerance` is relative to one.
import type { FactValue } from "@llmkit/results";
import type { Rule } from "../recording/manifest.js";
import { matches } from "./pattern.js";

/** The value of a fact or a timing that a recording lacks. */
export const ABSENT = "absent";
/** With this share of slack, a change of exactly the tolerance does not fail by a rounding error. */
const ROUNDING_SLACK = 1e-12;

/** Each name that either side has or a rule demands, with the last rule that matches it. */
export function rulesByName(
  subject: "fact" | "timing",
  names: readonly string[],
  rules: readonly Rule[],
): Map<string, Rule | undefined> {
  const patterns = rules.flatMap((rule) => rule[subject] ?? []);
  // A pattern that nothing matches stands for an absent figure. Otherwise its limit would hold unchecked.
  const unmatched = patterns.filter(
    (pattern) => pattern !== "*" && !names.some((name) => matches(pattern, name)),
  );
  return new Map([...names, ...unmatched].map((name) => [name, ruleFor(subject, name, rules)]));
}

export function ruleFor(subject: "fact" | "timing", name: string, rules: readonly Rule[]): Rule | undefined {
  return rules.findLast((rule) => rule[subject] !== undefined && matches(rule[subject], name));
}

export function hasBounds({ equals, min, max }: Rule = {}): boolean {
  return equals !== undefined || min !== undefined || max !== undefined;
}

/** What the rule demands, such as "at least 9", if the value does not meet it. */
export function brokenBound(value: FactValue, { equals, min, max }: Rule = {}): string | undefined {
  const number = typeof value === "number" ? value : Number.NaN;
  if (equals !== undefined && String(value) !== equals && number !== Number(equals)) return equals;
  if (min !== undefined && !(number >= min)) return `at least ${min}`;
  if (max !== undefined && !(number <= max)) return `at most ${max}`;
  return undefined;
}

/** `tolerance` is an amount such as "2", or a share of the recorded value such as "10%". */
export function exceedsTolerance(change: number, recorded: number, tolerance: string): boolean {
  const amount = Number.parseFloat(tolerance);
  const allowed = tolerance.endsWith("%") ? (Math.abs(recorded) * amount) / 100 : amount;
  return change > allowed + ROUNDING_SLACK * Math.abs(recorded);
}
