import type { ResultDocument } from "@llmkit/results";
import { Masker } from "@llmkit/system";

/** A result from an older llmkit or another tool may hold secrets, and a report is made to be passed around. */
export function withoutSecrets(document: ResultDocument): ResultDocument {
  const { comparison, cases, runId, startedAt } = document;
  // The labels of ab's sides are commands, whose secrets a failing child may have repeated in an error.
  const commands = comparison ? [comparison.base.label, comparison.new.label] : [];
  const masker = new Masker({ commands }, { ownText: true });
  // Metrics and repeats hold only numbers, and they are most of a result's size.
  const masked = masker.maskData<ResultDocument>({
    ...document,
    cases: cases.map((each) => ({ ...each, metrics: {}, repeats: [] })),
  });
  for (const [at, each] of masked.cases.entries()) {
    each.metrics = cases[at].metrics;
    each.repeats = cases[at].repeats;
  }
  return { ...masked, runId, startedAt };
}
