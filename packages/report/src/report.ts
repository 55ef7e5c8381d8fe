import { toCsv } from "./csv.js";
import { ReportError } from "./error.js";
import { toHtml } from "./html/page.js";
import { toMarkdown } from "./markdown.js";
import { outlineOf } from "./outline.js";
import { collectRuns, type ReportInput } from "./runs.js";
import { withoutSecrets } from "./secrets.js";

export type ReportFormat = "html" | "markdown" | "csv";

export interface ReportOptions {
  /** Default `html`. */
  format?: ReportFormat;
  /** Default `llmkit report`. */
  title?: string;
  /** The most results to draw in full, up to 100. The rest appear in the warnings and the history. Default 12. */
  detail?: number;
  signal?: AbortSignal;
}

const MOST_DETAIL = 100;
// The same file from src/ and from dist/.
const SCRIPT_FILE = new URL("../dist/rotate.js", import.meta.url);

/** Takes one input at a time and keeps little of most, so a generator can feed it thousands. */
export async function renderReport(
  inputs: Iterable<ReportInput> | AsyncIterable<ReportInput>,
  { format = "html", title = "llmkit report", detail = 12, signal }: ReportOptions = {},
): Promise<string> {
  if (!["html", "markdown", "csv"].includes(format))
    throw new ReportError("invalid-option", "format must be html, markdown or csv", "format");
  if (!Number.isInteger(detail) || detail < 1 || detail > MOST_DETAIL)
    throw new ReportError("invalid-option", `detail must be from 1 to ${MOST_DETAIL}`, "detail");

  async function* checked(): AsyncGenerator<ReportInput> {
    let isEmpty = true;
    for await (const input of inputs) {
      signal?.throwIfAborted();
      isEmpty &&= !("document" in input);
      yield "document" in input ? { ...input, document: withoutSecrets(input.document) } : input;
    }
    if (isEmpty) throw new ReportError("no-results", "there is no result to report");
  }
  if (format === "csv") return toCsv(checked());
  const outline = outlineOf(title, await collectRuns(checked(), detail));
  return format === "html" ? toHtml(outline, SCRIPT_FILE) : toMarkdown(outline);
}
