import { type CommandModule, rankFlags, runAsRank, runCommand, withExamples } from "@llmkit/cli-kit";
import { type Flags, flagNames, flags } from "./flags.js";

const usageCodes = [
  ...["invalid-option", "invalid-path", "invalid-model", "path-exists", "read-only", "misaligned"],
  ...["engine-unavailable", "direct-unavailable", "insufficient-space", "insufficient-memory"],
];

const examples = {
  "--path /mnt/kv": "Measure a mount",
  "--model Qwen/Qwen3-32B --tokens-per-page 64": "With a model's page size",
};

/** The `bench-storage` command, to mount in a yargs program. */
export const command: CommandModule = {
  command: "bench-storage",
  describe: "Benchmark KV-cache page I/O on 3FS or any file system, with every page verified",
  builder: (yargs) =>
    withExamples(yargs, "bench-storage", examples)
      .options(flags)
      .group(Object.keys(rankFlags), "Several ranks:"),
  handler(parsed) {
    const args = parsed as unknown as Flags;
    // Loaded here, so that --help and sibling commands do not pay for the storage package.
    return runCommand({ verbose: args.verbose, usageCodes, flagNames }, async (context) =>
      runAsRank("bench-storage", args, context, (await import("./measure.js")).measure),
    );
  },
};
