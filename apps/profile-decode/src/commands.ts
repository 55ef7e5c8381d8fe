import { type CommandModule, runCommand, withExamples } from "@llmkit/cli-kit";
import { flagNames, type PlanFlags, planFlags, type SweepFlags, sweepFlags, sweepGroups } from "./flags.js";

const policy = {
  usageCodes: ["invalid-option", "bad-model", "bad-profile", "unwritable", "busy"],
  flagNames,
};

const examples = {
  "--base-url URL --num-gpus 2 --sweep both": "Measure a server",
  "--method roofline --model Qwen/Qwen3-32B --gpu h200": "Estimate, with no GPU",
  "plan --request-rate 50 --isl 3000 --osl 300 --itl-ms 20": "Size a deployment",
};

// The handlers load their code, so that --help and sibling commands do not pay for the profiler package.
export const sweep = {
  command: "profile-decode",
  describe: "Measure or estimate a deployment's latency over context length and concurrency",
  builder(yargs) {
    for (const [title, group] of Object.entries(sweepGroups)) yargs.group(Object.keys(group), title);
    // Or `plan` would take these flags too, and ignore them.
    for (const [name, flag] of Object.entries(sweepFlags)) yargs.option(name, { ...flag, global: false });
    return withExamples(yargs, "profile-decode", examples);
  },
  handler: (args) =>
    runCommand({ ...policy, verbose: args.verbose === true }, async (context) =>
      (await import("./sweep.js")).sweep(args as unknown as SweepFlags, context),
    ),
} satisfies CommandModule;

export const plan: CommandModule = {
  command: "plan",
  describe: "Size a deployment for a load and its latency targets, from a profile",
  builder: planFlags,
  handler: (args) =>
    runCommand({ ...policy, verbose: args.verbose === true }, async (context) =>
      (await import("./plan.js")).plan(args as unknown as PlanFlags, context),
    ),
};
