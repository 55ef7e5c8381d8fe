import { type Command, defineCommand } from "@llmkit/cli-kit";
import { reportFlags } from "./flags.js";

export const reportCommand: Command = defineCommand({
  name: "report",
  describe: "Draw results as one HTML page, or write them as Markdown or CSV",
  options: reportFlags,
  examples: {
    "sweep.json -o report.html": "One page, which works offline",
    "nightly/ -o history.html": "The history of every run in a folder",
    "verdict.json >> $GITHUB_STEP_SUMMARY": "Markdown, for a CI job",
    "*.json -o metrics.csv": "One row a metric",
  },
  run: async (options, context) => (await import("./run.js")).report(options, context),
});
