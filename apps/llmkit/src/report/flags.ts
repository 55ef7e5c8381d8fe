import { resultFlags } from "@llmkit/cli-kit";
import { oneOf, option, path, text, toggle, wordsOf } from "@llmkit/core";
import { reportOptions } from "@llmkit/report/option-table";

export const reportFlags = {
  files: option({
    type: wordsOf({ ...text, placeholder: "path" }),
    isPositional: true,
    isRequired: true,
    help: "Results, or folders of them; also SGLang's, vLLM's, aiperf's or fio's JSON",
  }),
  output: option({
    type: path,
    aliases: ["o"],
    help: "Write the report to this .html, .md or .csv file",
    defaultText: "stdout",
  }),
  formatName: option({
    type: oneOf(["html", "markdown", "md", "csv"]),
    flag: "format",
    help: "The report's format",
    defaultText: "by --output, else markdown",
  }),
  ...reportOptions,
  skipUnreadable: option({
    type: toggle,
    help: "List the files that cannot be read in the report and go on, in place of exiting 2",
  }),
  verbose: resultFlags.verbose,
};
