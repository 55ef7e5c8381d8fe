// The flags that commands share. cli-kit reads them itself, so an app only has to add them to its table.
import { option, path, toggle } from "@llmkit/core";

/** For every command that gives a result document. */
export const resultFlags = {
  json: option({ type: toggle, help: "Print the result document and nothing else" }),
  output: option({ type: path, help: "Save the result document to this file" }),
  strict: option({ type: toggle, help: "Exit 3 when the figures are inconclusive" }),
  verbose: option({ type: toggle, help: "Show stack traces with errors" }),
};

/** For a command that takes long enough to be planned first. */
export const toolFlags = {
  dryRun: option({ type: toggle, help: "Print the plan and its cost, and run nothing" }),
  ...resultFlags,
};
