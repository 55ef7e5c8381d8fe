import { toolFlags } from "@llmkit/cli-kit";
import { inGroup } from "@llmkit/core";
import { tunerOptions } from "@llmkit/tuner/option-table";

export const commandOptions = {
  ...tunerOptions,
  ...inGroup("Run:", {
    ...toolFlags,
    dryRun: { ...toolFlags.dryRun, help: "Print the estimate and the first command, and launch nothing" },
    strict: { ...toolFlags.strict, help: "Exit 3 when a part of the answer's proof is missing" },
    verbose: {
      ...toolFlags.verbose,
      help: "Show each command and the server's log, and stack traces with errors",
    },
  }),
};
