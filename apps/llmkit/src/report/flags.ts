import {
  flag,
  type InferredOptionTypes,
  integer,
  oneOf,
  path,
  sharedFlags,
  toggle,
  word,
} from "@llmkit/cli-kit";

export const reportFlags = {
  output: { ...flag("output", path, "Write it to this .html, .md or .csv file", "stdout"), alias: "o" },
  format: flag(
    "format",
    oneOf("html", "markdown", "md", "csv"),
    "html, markdown or csv",
    "by --output, else markdown",
  ),
  title: flag("title", word, "The report's heading", "llmkit report"),
  detail: flag("detail", integer, "The most results to draw in full, up to 100", 12),
  "skip-unreadable": toggle("List the files that cannot be read in the report, and go on"),
  verbose: sharedFlags.verbose,
} as const;

export type ReportFlags = InferredOptionTypes<typeof reportFlags> & { files: string[] };
