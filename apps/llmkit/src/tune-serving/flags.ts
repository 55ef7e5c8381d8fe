import { toolFlags } from "@llmkit/cli-kit";
import { inGroup } from "@llmkit/core";
import { servingTunerOptions } from "@llmkit/tuner/serving/option-table";

export const tuneServingFlags = {
  ...servingTunerOptions,
  ...inGroup("Run:", {
    ...toolFlags,
    dryRun: { ...toolFlags.dryRun, help: "Print the space and the expected time, and launch nothing" },
    strict: { ...toolFlags.strict, help: "Exit 3 when the answer is in doubt" },
    verbose: {
      ...toolFlags.verbose,
      help: "Show the server's command and log, and stack traces with errors",
    },
  }),
};
