import {
  assignment,
  flag,
  type InferredOptionTypes,
  integer,
  listOf,
  oneOf,
  type Parser,
  path,
  pathOrName,
  program,
  repeatedFlag,
  sharedFlags,
  toggle,
  word,
} from "@llmkit/cli-kit";

const engines = oneOf("llama-server", "sglang", "vllm", "ktransformers");
const suite: Parser<string> = {
  expects: "sglang, llama-server or a file",
  parse: (text) => oneOf("sglang", "llama-server").parse(text) ?? path.parse(text),
};

const only = repeatedFlag("only", listOf(word), "The experiments to use");
const model = flag("model", pathOrName, "Replaces the suite's model");
const { verbose } = sharedFlags;

const which = {
  suite: flag("suite", suite, "A YAML file, or the built-in sglang or llama-server", "sglang"),
  profile: flag(
    "profile",
    word,
    "One of the suite's profiles: for sglang, gb10 or l4",
    "$SGLANG_KIT_PROFILE, or the first",
  ),
  "work-dir": flag("work-dir", path, "Holds the baseline out-NAME and the new recording new-NAME", "."),
  only,
};

const run = {
  check: toggle("Compare a new recording with the baseline, which must exist, and exit 1 on drift"),
  overwrite: toggle("Replace the baseline with this recording, without comparing them"),
  resume: toggle("Keep the experiments that passed in a failed or interrupted run"),
  "dry-run": toggle("Print the commands, and run nothing"),
  set: repeatedFlag("set", assignment, "Values for the suite's variables, each NAME=VALUE"),
  seed: flag("seed", integer, "Fixes the loads' prompts and their order", "the suite's, or 7"),
  repeat: flag("repeat", integer, "Times to run each load", 1),
};

const server = {
  model,
  program: flag("program", program, "The engine's executable, such as a newer build"),
  port: flag("port", integer, "Replaces the suite's port; 0 takes a free one"),
  simulate: toggle("Start a built-in simulated server in place of the engine"),
  "base-url": flag("base-url", word, "Use this running server, and start none"),
  "api-key": flag(
    "api-key",
    { ...word, secret: true },
    "Sent as a bearer token",
    "the server's own, or $OPENAI_API_KEY if a running server asks",
  ),
};

const output = {
  junit: flag("junit", path, "Save the outcome as JUnit XML"),
  markdown: flag("markdown", path, "Save a summary as Markdown"),
  json: sharedFlags.json,
  output: sharedFlags.output,
  strict: toggle("Exit 3 when the check is skipped, or cannot compare everything"),
  verbose,
};

export const runGroups = { "Suite:": which, "Run:": run, "Server:": server, "Output:": output };
export const runFlags = { ...which, ...run, ...server, ...output };
export const diffFlags = { only, ...output };
export const acceptFlags = { ...which, verbose };
export const initFlags = {
  engine: flag("engine", engines, `The starter's engine: ${engines.expects}`, "llama-server"),
  model: flag("model", word, "The model to write into it"),
  suite: flag("suite", oneOf("sglang", "llama-server"), "Copy this built-in suite in place of the starter"),
  verbose,
};

export const flagNames = { vars: "set", from: "suite", serverArgs: "" };

export type RunFlags = InferredOptionTypes<typeof runFlags> & { "--"?: string[] };
export type OutputFlags = InferredOptionTypes<typeof output>;
export type DiffFlags = InferredOptionTypes<typeof diffFlags> & { recorded: string; now: string };
export type AcceptFlags = InferredOptionTypes<typeof acceptFlags>;
export type InitFlags = InferredOptionTypes<typeof initFlags> & { file?: string };
