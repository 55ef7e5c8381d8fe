import { setFlagsFromString } from "node:v8";
import { type CommandModule, rankFlags, runAsRank, runCommand, withExamples } from "@llmkit/cli-kit";
import { type Flags, flagNames, flags, layerFlags, modeOf, networkFlags, unusedFlags } from "./flags.js";

const usageCodes = [
  "invalid-option",
  "backend-unavailable",
  "device-unavailable",
  "insufficient-memory",
  "bad-model",
  "bad-checkpoint",
  "unsupported-model",
];

const examples = {
  "--batch-size 1,32,128 --dtype fp32,bf16": "Sweep one expert",
  "--model Qwen/Qwen3-30B-A3B": "A real model's routed layer",
  "--repeat 5 --output base.json": "A baseline to compare with",
};

/** The `bench-expert` command, to mount in a yargs program. */
export const command: CommandModule = {
  command: "bench-expert",
  describe: "Benchmark an MoE expert or a routed layer over gRPC, with every answer checked",
  builder: (yargs) =>
    withExamples(yargs, "bench-expert", examples)
      .options(flags)
      .group(Object.keys(layerFlags), "Layers:")
      .group(Object.keys(networkFlags), "Across machines:")
      .group(Object.keys(rankFlags), "Several ranks:"),
  handler(parsed) {
    const args = parsed as unknown as Flags;
    return runCommand({ verbose: args.verbose, usageCodes, flagNames }, async (context) => {
      const unused = unusedFlags(args);
      if (unused.length > 0)
        context.terminal.note(`warning: --mode ${modeOf(args)} ignores ${unused.join(", ")}`);
      // V8 counts tensors against a limit set by the small heap, and would collect all of it every few requests.
      setFlagsFromString("--heap-growing-percent=400");
      // Loaded here, so that --help and sibling commands do not pay for the expert package.
      if (args.mode === "server") return (await import("./serve.js")).serve(args, context);
      return runAsRank("bench-expert", args, context, (await import("./measure.js")).measure);
    });
  },
};
