import { captureOptions, diffOptions, starterOptions, suiteOptions } from "@llmkit/capture/option-table";
import { type Command, defineCommand, resultFlags, toolFlags } from "@llmkit/cli-kit";
import { inGroup } from "@llmkit/core";
import { diffArguments, initArguments, outputFlags } from "./flags.js";

// It is loaded only when a command runs, so that --help does not wait for the capture package.
const loadActions = () => import("./actions.js");

const diffCommand = defineCommand({
  name: "diff",
  describe: "Compare two recordings, with no server",
  options: { ...diffArguments, ...diffOptions, ...outputFlags },
  run: async (options, context) => (await loadActions()).diff(options, context),
});

const acceptCommand = defineCommand({
  name: "accept",
  describe: "Make the last recording the baseline",
  options: {
    ...suiteOptions,
    suite: { ...suiteOptions.suite, defaultText: "the only one with a new recording" },
    verbose: resultFlags.verbose,
  },
  run: async (options, context) => (await loadActions()).accept(options, context),
});

const initCommand = defineCommand({
  name: "init",
  describe: "Write a starter suite",
  options: { ...initArguments, ...starterOptions, verbose: resultFlags.verbose },
  run: async (options, context) => (await loadActions()).init(options, context),
});

/** The `capture-experiments` command, to mount in a yargs program. */
export const command: Command = defineCommand({
  name: "capture-experiments",
  describe: "Record an LLM server's behaviour, and catch drift in CI. Flags after -- go to the server",
  examples: {
    "init --model model.gguf": "Write capture.yaml",
    "--suite capture.yaml": "Record the baseline",
    "--suite capture.yaml --check": "Exit 1 on drift",
  },
  options: {
    ...captureOptions,
    dryRun: { ...toolFlags.dryRun, help: "Print the servers' commands, and run nothing", group: "Run:" },
    ...inGroup("Output:", outputFlags),
  },
  subcommands: [diffCommand, acceptCommand, initCommand],
  run: async (options, context) => (await loadActions()).capture(options, context),
});
