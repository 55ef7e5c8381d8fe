// A report is made in three steps. runs.ts reads the results and summarises each, outline.ts decides what the report
// says, and html/ or markdown.ts writes that down. The CSV has no outline: csv.ts writes rows as the results arrive.
import { checkOptions, type OptionsOf } from "@llmkit/core";
import { toCsv } from "./csv.js";
import { ReportError } from "./error.js";
import { toHtml } from "./html/page.js";
import { toMarkdown } from "./markdown.js";
import { reportOptions } from "./option-table.js";
import { outlineOf } from "./outline.js";
import type { ReportInput } from "./run-types.js";
import { collectRuns } from "./runs.js";
import { withoutSecrets } from "./secrets.js";

export interface ReportOptions extends OptionsOf<typeof reportOptions> {
  signal?: AbortSignal;
}

// This path leads to the same file from src/ and from dist/.
const SCRIPT_FILE = new URL("../dist/page-script.js", import.meta.url);

/** Takes one input at a time and keeps only a summary of most, so a generator can feed it thousands. */
export async function renderReport(
  inputs: Iterable<ReportInput> | AsyncIterable<ReportInput>,
  options: ReportOptions = {},
): Promise<string> {
  const { format, title, detail } = checkOptions(reportOptions, options, ReportError);
  const masked = maskInputs(inputs, options.signal);
  if (format === "csv") return toCsv(masked);
  const outline = outlineOf(title, await collectRuns(masked, detail));
  return format === "html" ? toHtml(outline, SCRIPT_FILE) : toMarkdown(outline);
}

/** Passes the inputs on without their secrets. It throws at the end if none of them was a result. */
async function* maskInputs(
  inputs: Iterable<ReportInput> | AsyncIterable<ReportInput>,
  signal: AbortSignal | undefined,
): AsyncGenerator<ReportInput> {
  let hasResult = false;
  for await (const input of inputs) {
    signal?.throwIfAborted();
    if ("document" in input) {
      hasResult = true;
      yield { ...input, document: withoutSecrets(input.document) };
    } else {
      yield input;
    }
  }
  if (!hasResult) throw new ReportError("no-results", "there is no result to report");
}
