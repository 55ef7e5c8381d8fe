import { isObject } from "@llmkit/core";
import { type Check, delayMs, integerIn, invalidOption, numberIn, oneOf, shown, someText } from "./checks.js";

/** A way to misbehave. Faults of different kinds combine; of one kind, the first that is due applies. */
export type Fault = {
  /** Applies to every Nth generation request. Default 1. */
  every?: number;
  /** Spares this many requests first, such as a client's probe. Default 0. */
  skip?: number;
} & (
  | { kind: "role-first" }
  | { kind: "reasoning"; field?: "reasoning_content" | "reasoning" | "both"; tokens?: number }
  | { kind: "error-event"; afterTokens?: number; message?: string }
  | { kind: "no-tokens" }
  | { kind: "keep-alive"; intervalMs?: number }
  | { kind: "split-events"; atByte?: number; pieceBytes?: number; gapMs?: number }
  | { kind: "early-stop"; afterTokens?: number }
  | { kind: "usage-last"; shape?: "empty-choices" | "empty-text" }
  | { kind: "no-usage" }
  | { kind: "prompt-drift"; extraTokens?: number }
  | { kind: "empty-server-info" }
  | { kind: "http-error"; status?: number; message?: string }
  | { kind: "no-reply" }
  | { kind: "stall"; afterTokens?: number; forMs?: number }
  | { kind: "cut-stream"; afterTokens?: number; clean?: boolean }
);

/** The faults of one request, by kind. */
export type DueFaults = { [Each in Fault as Each["kind"]]?: Each };

const count = integerIn(0, 2 ** 24);
const positive = integerIn(1, 2 ** 24);
const schedule = { every: integerIn(1, 1e9), skip: integerIn(0, 1e9) };

const fields: Record<Fault["kind"], Record<string, Check>> = {
  "role-first": schedule,
  reasoning: { ...schedule, field: oneOf("reasoning_content", "reasoning", "both"), tokens: count },
  "error-event": { ...schedule, afterTokens: count, message: someText },
  "no-tokens": schedule,
  "keep-alive": { ...schedule, intervalMs: numberIn(1, 86_400_000) },
  "split-events": { ...schedule, atByte: positive, pieceBytes: positive, gapMs: delayMs },
  "early-stop": { ...schedule, afterTokens: positive },
  "usage-last": { ...schedule, shape: oneOf("empty-choices", "empty-text") },
  "no-usage": schedule,
  "prompt-drift": { ...schedule, extraTokens: integerIn(1, 65_536) },
  "empty-server-info": {},
  "http-error": { ...schedule, status: integerIn(400, 599), message: someText },
  "no-reply": schedule,
  stall: { ...schedule, afterTokens: count, forMs: delayMs },
  "cut-stream": { ...schedule, afterTokens: count, clean: oneOf(true, false) },
};

export const faultKinds: string[] = Object.keys(fields);

export function checkFaults(faults: readonly unknown[]): void {
  for (const [index, fault] of faults.entries()) {
    const invalid = (problem: string): Error => invalidOption("faults", `entry ${index + 1}: ${problem}`);
    if (!isObject(fault)) throw invalid(`must be an object with a kind, got ${shown(fault)}`);
    const { kind, ...rest } = fault;
    if (!faultKinds.includes(kind as string))
      throw invalid(`kind must be one of ${faultKinds.join(", ")}, got ${shown(kind)}`);
    const known = fields[kind as Fault["kind"]];
    for (const [name, value] of Object.entries(rest)) {
      if (value === undefined) continue;
      if (!Object.hasOwn(known, name))
        throw invalid(
          `${kind} has no ${shown(name)}; it takes ${Object.keys(known).join(", ") || "nothing"}`,
        );
      if (!known[name].accepts(value))
        throw invalid(`${name} must be ${known[name].expected}, got ${shown(value)}`);
    }
    if (rest.atByte !== undefined && rest.pieceBytes !== undefined)
      throw invalid("give atByte or pieceBytes, not both");
  }
}

/** The faults of the `nth` generation request, counted from 1. */
export function faultsDue(faults: readonly Fault[], nth: number): DueFaults {
  const due: Record<string, Fault> = {};
  for (const fault of faults) {
    const { kind, every = 1, skip = 0 } = fault;
    if (kind !== "empty-server-info" && nth > skip && (nth - skip) % every === 0) due[kind] ??= fault;
  }
  return due as DueFaults;
}

/** The tokens that a text prompt gains. */
export function driftOf({ "prompt-drift": drift }: DueFaults): number {
  return drift ? (drift.extraTokens ?? 10) : 0;
}
