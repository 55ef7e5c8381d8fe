import { isObject } from "@llmkit/core";
import { SimulatorError } from "./error.js";

export interface Check {
  /** Completes "must be …". */
  expected: string;
  accepts(value: unknown): boolean;
}

export function numberIn(min: number, max: number): Check {
  return {
    expected: `a number from ${min} to ${max}`,
    accepts: (value) => typeof value === "number" && value >= min && value <= max,
  };
}

export function integerIn(min: number, max: number): Check {
  return {
    expected: `a whole number from ${min} to ${max}`,
    accepts: (value) => Number.isInteger(value) && numberIn(min, max).accepts(value),
  };
}

export function oneOf(...choices: unknown[]): Check {
  return { expected: `one of ${choices.join(", ")}`, accepts: (value) => choices.includes(value) };
}

export const someText: Check = {
  expected: "a string that is not empty",
  accepts: (value) => typeof value === "string" && value !== "",
};

export const delayMs: Check = numberIn(0, 86_400_000);

/** A value as it may appear in a message. */
export function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 100));
  if (Array.isArray(value)) return "a list";
  return isObject(value) ? "an object" : String(value);
}

export function invalidOption(option: string, problem: string): SimulatorError {
  return new SimulatorError("invalid-option", `${option} ${problem}`, { option });
}
