// The options of `ab`. --help loads this file, so it imports nothing heavy.
import { duration, integer, MAX_TIMER_MS, option, text, type ValueType } from "@llmkit/core";
import { compareOptions } from "@llmkit/results/option-table";
import type { AbRun } from "./types.js";

// With fewer pairs no interval is finite, so the gate could not fail.
const MIN_PAIRS = 4;
const MAX_PAIRS = 1000;
// The seed of a random stream has 32 bits.
const MAX_SEED = 2 ** 32 - 1;

/** A flag gives a shell command. A program may also give a function. */
const commandOrFunction: ValueType<string | AbRun> = {
  placeholder: "command",
  expects: "a shell command",
  parse: text.parse,
  findProblem(given) {
    if (typeof given === "string" || typeof given === "function") return undefined;
    return "must be a shell command or a function";
  },
};

/** A flag gives a time of up to a day. A program may give any whole number of milliseconds that a timer holds. */
const timeLimit: ValueType<number> = {
  ...duration(),
  findProblem: integer({ min: 1, max: MAX_TIMER_MS }).findProblem,
};

export const abOptions = {
  base: option({
    type: commandOrFunction,
    help: "The baseline: a shell command in quotes, in which {pair} stands for the pair's number",
    isPositional: true,
    isRequired: true,
  }),
  new: option({
    type: commandOrFunction,
    help: "The command to judge, by its benchmark's result or else by its wall time",
    isPositional: true,
    isRequired: true,
  }),
  maxPairs: option({
    type: integer({ min: MIN_PAIRS, max: MAX_PAIRS }),
    help: "Stop after this many pairs",
    default: 20,
  }),
  maxTimeMs: option({
    type: timeLimit,
    flag: "max-time",
    help: "Stop after this long, warm-ups included. A pair that is cut short is dropped",
  }),
  timeoutMs: option({
    type: timeLimit,
    flag: "timeout",
    help: "A command that runs longer than this has failed",
  }),
  warmup: option({
    type: integer({ min: 0, max: MAX_PAIRS }),
    help: "Pairs to run first and not count",
    default: 1,
  }),
  seed: option({
    type: integer({ min: 0, max: MAX_SEED }),
    help: "Fixes which command goes first in each pair",
    defaultText: "random",
  }),
  ...compareOptions,
};
