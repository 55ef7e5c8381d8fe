import type { FactValue } from "../clients/kind.js";
import type { Rule } from "../recording/manifest.js";
import { matches } from "./pattern.js";

export const ABSENT = "absent";

/** Each name that either side has or a rule demands, with the last rule that matches it. */
export function withRules(
  subject: "fact" | "timing",
  names: readonly string[],
  rules: readonly Rule[],
): [string, Rule | undefined][] {
  const patterns = rules.flatMap((rule) => rule[subject] ?? []);
  // A pattern that nothing matches stands for an absent figure, or its limit would hold unchecked.
  const demanded = patterns.filter(
    (pattern) => pattern !== "*" && !names.some((name) => matches(pattern, name)),
  );
  return [...new Set([...names, ...demanded])].map((name) => [name, ruleFor(subject, name, rules)]);
}

export function ruleFor(subject: "fact" | "timing", name: string, rules: readonly Rule[]): Rule | undefined {
  return rules.findLast((rule) => rule[subject] !== undefined && matches(rule[subject], name));
}

export function hasBounds({ equals, min, max }: Rule = {}): boolean {
  return (equals ?? min ?? max) !== undefined;
}

/** What the rule demands, if the value does not meet it. These need no baseline. */
export function brokenBound(value: FactValue, { equals, min, max }: Rule = {}): string | undefined {
  const number = typeof value === "number" ? value : Number.NaN;
  if (equals !== undefined && String(value) !== equals && number !== Number(equals)) return equals;
  if (min !== undefined && !(number >= min)) return `at least ${min}`;
  return max !== undefined && !(number <= max) ? `at most ${max}` : undefined;
}

export function exceeds(change: number, recorded: number, tolerance: string): boolean {
  const amount = Number.parseFloat(tolerance);
  const allowed = tolerance.endsWith("%") ? (Math.abs(recorded) * amount) / 100 : amount;
  // A change of just the tolerance must not fail by a rounding error.
  return change > allowed + 1e-12 * Math.abs(recorded);
}
