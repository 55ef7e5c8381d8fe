import { packageVersions, type SecretSources } from "@llmkit/core";
import { createResult, type ResultDocument } from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import type { Recording } from "../recording/open.js";
import { compareRecordings, noFindings, sideOf } from "./recordings.js";
import type { CaptureReport, Findings } from "./types.js";

// Warnings under which a pass does not answer the question that was asked.
const doubts = ["not-comparable", "no-tokens", "client-bound", "buffered"];

export function emptyResult(): Promise<ResultDocument> {
  return createResult({ tool: "capture-experiments", packages: packageVersions(manifestUrl) });
}

export async function reportOn(
  old: Recording | undefined,
  fresh: Recording,
  experiments: string[],
  result: ResultDocument,
  secrets?: SecretSources,
): Promise<CaptureReport> {
  const findings = await compareRecordings(old, fresh, experiments, secrets);
  const { files, limits, failures, warnings } = findings;
  const hasFailed = limits.length + failures.length > 0 || files.some(({ status }) => status !== "match");
  const reason = old && !hasFailed ? whyUnchecked(findings) : undefined;
  return {
    verdict: hasFailed ? "failed" : reason ? "inconclusive" : "passed",
    reason,
    inconclusive: reason !== undefined || warnings.some(({ code }) => doubts.includes(code)),
    recorded: old && sideOf(old, experiments),
    now: sideOf(fresh, experiments),
    experiments,
    ...findings,
    result,
  };
}

/** Why a comparison that found no difference is still no pass. */
function whyUnchecked({ checked, uncheckedLimits }: Findings): string | undefined {
  if (uncheckedLimits.length > 0) {
    const files = [...new Set(uncheckedLimits.map(({ file }) => file))].join(", ");
    return `the baseline has no like timing for a tolerance on ${files}; accept this recording to give it one`;
  }
  if (checked > 0) return undefined;
  return "no fact and no limit was checked; use a client that has facts, ignore fewer of them, or limit a timing";
}

export async function skippedReport(reason: string, experiments: string[]): Promise<CaptureReport> {
  const result = await emptyResult();
  result.warnings.push({ code: "skipped", message: reason });
  return { verdict: "skipped", reason, inconclusive: true, experiments, ...noFindings(), result };
}
