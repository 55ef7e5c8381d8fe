import { maskResult, type ResultDocument } from "@llmkit/results";
import { Masker } from "@llmkit/system";

/** A result from an older llmkit or another tool may hold secrets, and a report is made to be passed around. */
export function withoutSecrets(document: ResultDocument): ResultDocument {
  const { comparison } = document;
  // The labels of ab's sides are commands, whose secrets a failing child may have repeated in an error.
  const commands = comparison ? [comparison.base.label, comparison.new.label] : [];
  return maskResult(document, new Masker({ commands }, { ownText: true }));
}
