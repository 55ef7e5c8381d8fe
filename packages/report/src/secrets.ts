import { Masker } from "@llmkit/core";
import { maskResult, type ResultDocument } from "@llmkit/results";

/** A result from an older llmkit or another tool may hold secrets, and a report is made to be passed around. */
export function withoutSecrets(document: ResultDocument): ResultDocument {
  const { comparison } = document;
  // The labels of ab's sides are commands, whose secrets a failing child may have repeated in an error.
  const commands = comparison ? [comparison.base.label, comparison.new.label] : [];
  return maskResult(document, new Masker({ commands }, { ownText: true }));
}
