import { DAY_MS, decimal, integer, isObject, oneOf, showGiven, toggle, type ValueType } from "@llmkit/core";
import { delayMs, MAX_TOKENS, nonEmptyText } from "./value-types.js";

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
  | { kind: "corrupt-restore" }
);

/** The faults of one request, by kind. */
export type DueFaults = { [Each in Fault as Each["kind"]]?: Each };

const DEFAULT_DRIFT_TOKENS = 10;

const tokenCount = integer({ min: 0, max: MAX_TOKENS });
const positiveCount = integer({ min: 1, max: MAX_TOKENS });
const schedule = { every: integer({ min: 1, max: 1e9 }), skip: integer({ min: 0, max: 1e9 }) };

/** The fields that each kind of fault takes. */
const fieldsByKind: Record<Fault["kind"], Record<string, ValueType<unknown>>> = {
  "role-first": schedule,
  reasoning: { ...schedule, field: oneOf(["reasoning_content", "reasoning", "both"]), tokens: tokenCount },
  "error-event": { ...schedule, afterTokens: tokenCount, message: nonEmptyText },
  "no-tokens": schedule,
  "keep-alive": { ...schedule, intervalMs: decimal({ min: 1, max: DAY_MS }) },
  "split-events": { ...schedule, atByte: positiveCount, pieceBytes: positiveCount, gapMs: delayMs },
  "early-stop": { ...schedule, afterTokens: positiveCount },
  "usage-last": { ...schedule, shape: oneOf(["empty-choices", "empty-text"]) },
  "no-usage": schedule,
  "prompt-drift": { ...schedule, extraTokens: integer({ min: 1, max: 65_536 }) },
  "empty-server-info": {},
  "http-error": { ...schedule, status: integer({ min: 400, max: 599 }), message: nonEmptyText },
  "no-reply": schedule,
  stall: { ...schedule, afterTokens: tokenCount, forMs: delayMs },
  "cut-stream": { ...schedule, afterTokens: tokenCount, clean: toggle },
  "corrupt-restore": schedule,
};

export const faultKinds = Object.keys(fieldsByKind) as Fault["kind"][];

/** The value of the `faults` option, which a flag gives as JSON. */
export const faultList: ValueType<readonly Fault[]> = {
  placeholder: "json",
  expects: "JSON",
  parse(json) {
    try {
      return JSON.parse(json) ?? undefined;
    } catch {
      return undefined;
    }
  },
  findProblem(given) {
    if (!Array.isArray(given)) return `must be a list, got ${showGiven(given)}`;
    for (const [index, fault] of given.entries()) {
      const problem = findFaultProblem(fault);
      if (problem) return `entry ${index + 1}: ${problem}`;
    }
    return undefined;
  },
};

function findFaultProblem(fault: unknown): string | undefined {
  if (!isObject(fault)) return `must be an object with a kind, got ${showGiven(fault)}`;
  const { kind, ...givenFields } = fault;
  const kindProblem = oneOf(faultKinds).findProblem(kind);
  if (kindProblem) return `kind ${kindProblem}`;

  const fields = fieldsByKind[kind as Fault["kind"]];
  for (const [name, value] of Object.entries(givenFields)) {
    if (value === undefined) continue;
    if (!Object.hasOwn(fields, name)) {
      return `${kind} has no ${showGiven(name)}; it takes ${Object.keys(fields).join(", ") || "nothing"}`;
    }
    const problem = fields[name].findProblem(value);
    if (problem) return `${name} ${problem}`;
  }
  if (fault.atByte !== undefined && fault.pieceBytes !== undefined) {
    return "give atByte or pieceBytes, not both";
  }
  return undefined;
}

/** The faults of the `nth` generation request, counted from 1. */
export function faultsDue(faults: readonly Fault[], nth: number): DueFaults {
  const due: Record<string, Fault> = {};
  for (const fault of faults) {
    const { kind, every = 1, skip = 0 } = fault;
    const isDue = nth > skip && (nth - skip) % every === 0;
    if (isDue && kind !== "empty-server-info") due[kind] ??= fault;
  }
  return due as DueFaults;
}

/** The tokens that the `prompt-drift` fault adds to a text prompt. */
export function driftOf({ "prompt-drift": drift }: DueFaults): number {
  return drift ? (drift.extraTokens ?? DEFAULT_DRIFT_TOKENS) : 0;
}
