import { Masker } from "@llmkit/core";
import type { ResultDocument } from "./document.js";

/** A copy without secrets. Metrics and repeats are numbers that llmkit made, so they are shared and not searched. */
export function maskResult<Document extends ResultDocument>(
  document: Document,
  masker: Masker = new Masker({}, { ownText: true }),
): Document {
  const { format, runId, startedAt, cases } = document;
  const descriptions = cases.map((each) => ({ ...each, metrics: {}, repeats: [] }));
  const masked = masker.maskData({ ...document, cases: descriptions });
  const whole = masked.cases.map((each, index) => ({
    ...each,
    metrics: cases[index].metrics,
    repeats: cases[index].repeats,
  }));
  return { ...masked, format, runId, startedAt, cases: whole };
}
