import { Masker } from "@llmkit/core";
import type { ResultDocument } from "./document.js";

/** A copy of the document with its secrets masked. */
export function maskResult<Document extends ResultDocument>(
  document: Document,
  masker: Masker = new Masker({}, { ownText: true }),
): Document {
  const { format, runId, startedAt, cases } = document;
  // Metrics and repeats are numbers that llmkit made, and most of a document's size. They are shared, not searched.
  const casesWithoutFigures = cases.map((each) => ({ ...each, metrics: {}, repeats: [] }));
  const masked = masker.maskData({ ...document, cases: casesWithoutFigures });
  const maskedCases = masked.cases.map((each, index) => ({
    ...each,
    metrics: cases[index].metrics,
    repeats: cases[index].repeats,
  }));
  // A short secret could match a part of these three fields, and the document would not load without them.
  return { ...masked, format, runId, startedAt, cases: maskedCases };
}
