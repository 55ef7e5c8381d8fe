// The flags with which bench-serving sends the load that a plan was made for from a trace.
import { shellQuote } from "@llmkit/core";
import type { Trace, TraceOptions } from "@llmkit/traces";
import { rounded } from "./rounded.js";

/** `sessionRate` is the sessions that start in a second, and is used only for an agent's trace. */
export function replayFlags(
  trace: Trace,
  given: TraceOptions & { trace: string },
  slowdown: number,
  sessionRate: number,
): string[] {
  const flags = [`--dataset-name trace --dataset-path ${shellQuote(given.trace)}`];
  if (slowdown !== 1) flags.push(`--trace-slowdown-factor ${rounded(slowdown)}`);
  // Some factors could be taken for the conversion of a unit, so a factor never goes without the unit.
  const needsUnit = slowdown !== 1 || given.traceTimeUnit !== undefined;
  if (needsUnit && trace.timeUnit) flags.push(`--trace-time-unit ${trace.timeUnit}`);
  if (given.traceFormat) flags.push(`--trace-format ${given.traceFormat}`);
  if (given.traceBlockSize) flags.push(`--trace-block-size ${given.traceBlockSize}`);
  if (trace.sessions) flags.push(`--request-rate ${rounded(sessionRate)}`);
  return flags;
}
