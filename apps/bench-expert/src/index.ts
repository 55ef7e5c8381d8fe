import { setFlagsFromString } from "node:v8";
import { type Command, defineCommand, withRanks } from "@llmkit/cli-kit";
import { apiKeyOf, commandOptions, ignoredOptions } from "./flags.js";

/** The `bench-expert` command, to mount in a yargs program. */
export const command: Command = defineCommand({
  name: "bench-expert",
  describe: "Benchmark an MoE expert or a routed layer, in any weight format, with every answer checked",
  examples: {
    "--batch-size 1,32,128 --dtype fp32,bf16": "Sweep one expert",
    "--model Qwen/Qwen3-30B-A3B": "A real model's routed layer",
    "--weights model.gguf --batch-size 1 --in-process": "The decode speed that a GGUF's experts allow",
    "--repeat 5 --output base.json": "A baseline to compare with",
  },
  options: commandOptions,
  async run(given, context) {
    const ignored = ignoredOptions(given);
    const ignoredFlags = ignored.names.map((name) => context.flagLabels[name]);
    if (ignoredFlags.length > 0) {
      context.terminal.note(`warning: ${ignored.by} ignores ${ignoredFlags.join(", ")}`);
    }
    // V8 counts tensors against a limit set by the small heap, and would collect all of it every few requests.
    setFlagsFromString("--heap-growing-percent=400");

    const { mode } = given;
    const options = { ...given, apiKey: apiKeyOf(given) };
    // The library is loaded only here, so that --help and sibling commands do not wait for it.
    if (mode === "server") {
      const { serve } = await import("./serve.js");
      return serve(options, context);
    }
    const { measure } = await import("./measure.js");
    return withRanks("bench-expert", given, context, (ranked) => measure({ ...options, mode }, ranked));
  },
});
