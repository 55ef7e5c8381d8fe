// The flags and arguments that the app reads itself. The rest are in @llmkit/capture's option tables.
import { resultFlags } from "@llmkit/cli-kit";
import { option, path } from "@llmkit/core";

export const outputFlags = {
  junit: option({ type: path, help: "Save the outcome as JUnit XML" }),
  markdown: option({ type: path, help: "Save a summary as Markdown" }),
  ...resultFlags,
  strict: { ...resultFlags.strict, help: "Exit 3 when the check is skipped, or cannot compare everything" },
};

export const diffArguments = {
  recorded: option({
    type: path,
    help: "The older recording's folder",
    isPositional: true,
    isRequired: true,
  }),
  now: option({ type: path, help: "The newer recording's folder", isPositional: true, isRequired: true }),
};

export const initArguments = {
  file: option({ type: path, help: "The suite to write", isPositional: true, default: "capture.yaml" }),
};
