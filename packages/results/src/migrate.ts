// Brings a document of an earlier release up to date. Those releases stored no severity in a warning, and decided
// it from the warning's code. Their decision is repeated here, so that an old file still gives the same exit code.
import type { ResultDocument, Severity, Warning } from "./document.js";

export type StoredWarning = Omit<Warning, "severity"> & { severity?: Severity };

/** A document as any release of `llmkit-result/1` may have saved it. */
export type StoredDocument = Omit<ResultDocument, "warnings"> & { warnings: StoredWarning[] };

// These two lists describe files that are already written. Never add to them: a new warning states its own severity.
const OLD_FAILURE_CODES = new Set(["limits-unmet"]);
const OLD_INCONCLUSIVE_CODES = new Set([
  "beyond-server",
  "buffered",
  "cache-missed",
  "cache-unverified",
  "client-bound",
  "clock-uncertain",
  "doubtful-profile",
  "extrapolated",
  "mixed-profile",
  "no-gpu",
  "offload-unconfirmed",
  "page-cache",
  "partial-profile",
  "pool-unverified",
  "quantization-unchecked",
  "search-open",
  "short-overlap",
  "short-probe",
  "target-unmet",
  "unsteady",
  "unverified",
]);

/** A warning's severity, also where the warning is from an old document that was not read with `parseResult`. */
export function severityOf({ code, severity }: { code: string; severity?: Severity }): Severity {
  if (severity !== undefined) return severity;
  if (OLD_FAILURE_CODES.has(code)) return "failure";
  return OLD_INCONCLUSIVE_CODES.has(code) ? "inconclusive" : "note";
}

/** Gives the document itself if it is up to date, and otherwise a copy. */
export function migrate(document: StoredDocument): ResultDocument {
  if (document.warnings.every(({ severity }) => severity !== undefined)) return document as ResultDocument;
  const warnings = document.warnings.map((warning) => ({ ...warning, severity: severityOf(warning) }));
  return { ...document, warnings };
}
