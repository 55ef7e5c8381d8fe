// The options of every command that reads a trace. Each --help loads this file, so it stays light.
import { integer, oneOf, option } from "@llmkit/core";

/** The longest context on offer, and a prompt that still fits in memory many times over. */
export const MAX_TOKENS = 10_000_000;

/** Mooncake's. It holds for every trace whose format has no size of its own. */
export const DEFAULT_BLOCK_TOKENS = 512;

export const traceFormats = [
  "mooncake",
  "azure",
  "burstgpt",
  "qwen-bailian",
  "weka",
  "tracelab",
  "table",
] as const;
export type TraceFormat = (typeof traceFormats)[number];

export const timeUnits = ["s", "ms", "us", "ns"] as const;
export type TimeUnit = (typeof timeUnits)[number];

export const traceOptions = {
  traceFormat: option({
    type: oneOf(traceFormats),
    help: "The trace's format",
    defaultText: "recognised from its fields",
  }),
  traceTimeUnit: option({
    type: oneOf(timeUnits),
    help: "The unit of the trace's times",
    defaultText: "the format's; asked for if it is unclear",
  }),
  traceBlockSize: option({
    type: integer({ min: 1, max: MAX_TOKENS }),
    help: "Tokens that each of the trace's hash_ids stands for",
    defaultText: "the format's",
  }),
};
