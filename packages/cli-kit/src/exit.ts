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

export function exitCodeOfError(error: unknown): number {
  const isUsage = (error as { kind?: unknown } | null)?.kind === "usage";
  return isUsage ? exitCodes.usage : exitCodes.failed;
}

export function exitCodeOf({ cases, warnings, error }: ResultDocument, strict: boolean): number {
  if (error?.code === "interrupted") return exitCodes.interrupted;
  const severities = warnings.map(({ severity }) => severity);
  const hasFailedRequests = cases.some(({ metrics }) => metrics.failed_requests?.value > 0);
  if (error || hasFailedRequests || severities.includes("failure")) return exitCodes.failed;
  const isInconclusive = severities.includes("inconclusive") || cases.some(({ complete }) => !complete);
  return strict && isInconclusive ? exitCodes.cannotTell : exitCodes.done;
}
