import { createResult, type ResultDocument } from "@llmkit/results";
import { packageVersions } from "@llmkit/system";
import { manifestUrl } from "../assets.js";
import type { Recording } from "../recording/open.js";
import { compareRecordings, sideOf } from "./recordings.js";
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
): Promise<CaptureReport> {
  const findings = await compareRecordings(old, fresh, experiments);
  const { files, limits, failures, warnings } = findings;
  const hasFailed = limits.length + failures.length > 0 || files.some(({ status }) => status !== "match");
  return {
    verdict: hasFailed ? "failed" : "passed",
    inconclusive: warnings.some(({ code }) => doubts.includes(code)),
    recorded: old && sideOf(old, experiments),
    now: sideOf(fresh, experiments),
    experiments,
    ...findings,
    result,
  };
}

export async function skippedReport(reason: string, experiments: string[]): Promise<CaptureReport> {
  const findings: Findings = { files: [], timings: [], limits: [], failures: [], notes: [], warnings: [] };
  const result = await emptyResult();
  result.warnings.push({ code: "skipped", message: reason });
  return { verdict: "skipped", reason, inconclusive: true, experiments, ...findings, result };
}
