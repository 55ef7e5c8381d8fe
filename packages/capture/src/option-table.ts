// The options of a run, a comparison and a starter suite. --help loads this file, so it imports nothing heavy.
import {
  assignments,
  inGroup,
  integer,
  listOf,
  MAX_PORT,
  oneOf,
  option,
  path,
  pathOrName,
  program,
  repeatOption,
  secret,
  text,
  toggle,
  type ValueType,
  word,
  wordsOf,
} from "@llmkit/core";
import { launchableEngineNames } from "@llmkit/engines";

/** The files in `suites/` that `--suite` takes by name. */
export const BUILT_IN_SUITES: readonly string[] = ["sglang", "vllm", "llama-server", "ollama"];
export const DEFAULT_SUITE: string = BUILT_IN_SUITES[0];
export const DEFAULT_SEED = 7;

const builtInSuite = oneOf(BUILT_IN_SUITES);

const suiteNameOrFile: ValueType<string> = {
  ...path,
  placeholder: "name|path",
  expects: `${BUILT_IN_SUITES.join(", ")} or a file`,
  parse: (typed) => builtInSuite.parse(typed) ?? path.parse(typed),
};

/** Takes names with commas or spaces between them. An empty list stands for all the experiments. */
const experimentNames: ValueType<string[], string | readonly string[]> = {
  ...listOf(word, { minLength: 0, isRepeatable: true }),
  takesManyWords: true,
};

export const diffOptions = {
  only: option({ type: experimentNames, help: "The experiments to use", defaultText: "all" }),
};

/** These say which recording is meant. */
export const suiteOptions = {
  // It has no `default`, since `accept` without a suite takes whichever recording it finds.
  suite: option({
    type: suiteNameOrFile,
    help: `A YAML file, or the built-in ${BUILT_IN_SUITES.join(", ")}`,
    defaultText: DEFAULT_SUITE,
  }),
  profile: option({
    type: word,
    help: "One of the suite's profiles: for sglang, gb10 or l4",
    defaultText: "the suite's profile-variable, or its first profile",
  }),
  workDir: option({
    type: path,
    help: "The folder of the baseline out-NAME and the new recording new-NAME",
    default: ".",
  }),
  ...diffOptions,
};

const runOptions = {
  check: option({
    type: toggle,
    help: "Compare a new recording with the baseline, which must exist, and exit 1 on drift",
  }),
  overwrite: option({
    type: toggle,
    help: "Replace the baseline with this recording if it passes, without comparing them",
  }),
  resume: option({ type: toggle, help: "Keep the experiments that passed in a failed or interrupted run" }),
  vars: option({ type: assignments, flag: "set", help: "Values for the suite's variables" }),
  seed: option({
    type: integer({ min: 0 }),
    help: "Fixes the loads' prompts and their order",
    defaultText: `the suite's, or ${DEFAULT_SEED}`,
  }),
  repeat: { ...repeatOption, help: "Times to run each load; its timings are the medians" },
};

const serverOptions = {
  model: option({ type: pathOrName, help: "Replaces the suite's model" }),
  program: option({ type: program, help: "The engine's executable, such as a newer build" }),
  port: option({
    type: integer({ min: 0, max: MAX_PORT }),
    help: "Replaces the suite's port; 0 takes a free one",
  }),
  serverArgs: option({ type: wordsOf(text), flag: "--", help: "Flags to add to every server's command" }),
  simulate: option({ type: toggle, help: "Start a built-in simulated server in place of the engine" }),
  baseUrl: option({ type: { ...word, placeholder: "url" }, help: "Use this running server, and start none" }),
  apiKey: option({
    type: secret,
    help: "The key to send as a bearer token",
    defaultText: "the server's own, or $OPENAI_API_KEY if a running server asks",
  }),
  inheritedApiKey: option({
    type: secret,
    flag: false,
    help: "A key from the environment, sent only to a running server that asks for one, by HTTPS or loopback",
  }),
};

export const captureOptions = {
  ...inGroup("Suite:", suiteOptions),
  ...inGroup("Run:", runOptions),
  ...inGroup("Server:", serverOptions),
};

export const starterOptions = {
  engine: option({
    type: oneOf(launchableEngineNames),
    help: "The engine that the starter suite starts",
    defaultText: "one that takes the model, and is installed",
  }),
  model: option({ type: word, help: "The model to write into the suite" }),
  from: option({
    type: builtInSuite,
    flag: "suite",
    help: "Copy this built-in suite in place of the starter",
  }),
};
