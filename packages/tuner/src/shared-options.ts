// The options and value types that both tuners have.
import {
  assignments,
  DAY_MS,
  duration,
  integer,
  nonEmpty,
  option,
  path,
  pathOrName,
  toggle,
  type ValueType,
} from "@llmkit/core";

export const MINUTE_MS = 60_000;

export const modelPath: ValueType<string> = {
  ...nonEmpty(pathOrName),
  parse(typed) {
    // A mistyped path must not pass for a name on the hub.
    const looksLikePath = /^[.~/]|\.(gguf|json)$/i.test(typed);
    const model = looksLikePath ? path.parse(typed) : pathOrName.parse(typed);
    return model?.replace(/(?<=.)\/$/, "");
  },
};

/** The launcher takes only whole milliseconds. */
export const timeout: ValueType<number> = {
  ...duration({ min: 1, max: DAY_MS }),
  findProblem: integer({ min: 1, max: DAY_MS }).findProblem,
};

export const envOption = option({ type: assignments, help: "Variables to add to the server's environment" });

export const startTimeoutOption = option({
  type: timeout,
  flag: "start-timeout",
  help: "How long the server may take to become ready",
  default: 30 * MINUTE_MS,
});

export const workDirOption = option({
  type: path,
  help: "The folder for the trials and their logs, from which a rerun resumes",
  default: "tuning",
});

export const freshOption = option({ type: toggle, help: "Set earlier trials aside, and start again" });
