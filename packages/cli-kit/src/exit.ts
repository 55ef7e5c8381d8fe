import { LlmkitError } from "@llmkit/core";
import type { ResultDocument } from "@llmkit/results";

export const exitCodes = { done: 0, failed: 1, usage: 2, cannotTell: 3, interrupted: 130 } as const;

/** Bad flags or input: exit 2. */
export class UsageError extends Error {
  override readonly name = "UsageError";
  readonly code = "usage";
  readonly kind = "usage";
}

/** What `checkOptions` throws for the flags that an app reads itself. */
export class FlagError extends LlmkitError<"invalid-option"> {
  static override readonly codes = { "invalid-option": "usage" } as const;

  override readonly name = "FlagError";
}

// Warnings under which the figures cannot answer the question that was asked.
const inconclusive = new Set([
  "client-bound",
  "unverified",
  "search-open",
  "buffered",
  "page-cache",
  "quantization-unchecked",
  "no-gpu",
  "offload-unconfirmed",
  "pool-unverified",
  "short-probe",
  "unsteady",
  "cache-missed",
  "cache-unverified",
  "target-unmet",
  "extrapolated",
  "partial-profile",
  "doubtful-profile",
  "mixed-profile",
  "beyond-server",
  "short-overlap",
  "clock-uncertain",
]);

export function exitCodeOf(document: ResultDocument, strict: boolean): number {
  if (document.error?.code === "interrupted") return exitCodes.interrupted;
  if (document.warnings.some(({ code, severity }) => severity === "failure" || code === "limits-unmet"))
    return exitCodes.failed;
  if (document.error || document.cases.some(({ metrics }) => metrics.failed_requests?.value > 0)) {
    return exitCodes.failed;
  }
  const doubtful =
    document.cases.some((each) => !each.complete) ||
    document.warnings.some(({ code, severity }) => severity === "inconclusive" || inconclusive.has(code));
  return strict && doubtful ? exitCodes.cannotTell : exitCodes.done;
}
