import { type CommandModule, runCommand } from "@llmkit/cli-kit";
import { type ReportFlags, reportFlags } from "./flags.js";

const usageCodes = [
  "invalid-option",
  "unreadable",
  "invalid-result",
  "newer-format",
  "no-results",
  "too-large",
];

export const reportCommand: CommandModule = {
  command: "report <files..>",
  describe: "Draw results as one HTML page, or write them as Markdown or CSV",
  builder: (yargs) =>
    yargs
      .positional("files", {
        type: "string",
        describe: "Results, or folders of them; also SGLang's, vLLM's, aiperf's or fio's JSON",
      })
      .options(reportFlags)
      .example("$0 report sweep.json -o report.html", "One page, which works offline")
      .example("$0 report nightly/ -o history.html", "The history of every run in a folder")
      .example("$0 report verdict.json >> $GITHUB_STEP_SUMMARY", "Markdown, for a CI job")
      .example("$0 report *.json -o metrics.csv", "One row a metric"),
  handler(parsed) {
    const args = parsed as unknown as ReportFlags;
    return runCommand({ verbose: args.verbose, usageCodes }, async (context) =>
      (await import("./run.js")).report(args, context),
    );
  },
};
