import { integer, oneOf, option, word } from "@llmkit/core";

export type ReportFormat = "html" | "markdown" | "csv";

export const reportOptions = {
  // The command has a --format of its own, whose default depends on --output.
  format: option({
    type: oneOf<ReportFormat>(["html", "markdown", "csv"]),
    flag: false,
    help: "The report's format",
    default: "html",
  }),
  title: option({
    type: { ...word, placeholder: "text" },
    help: "The report's heading",
    default: "llmkit report",
  }),
  detail: option({
    type: integer({ min: 1, max: 100 }),
    help: "The most results to draw in full; the others appear only in the warnings and the history",
    default: 12,
  }),
};
