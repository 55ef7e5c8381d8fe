// Turns the findings of a comparison into a verdict.
import { groupBy, packageVersions, type SecretSources } from "@llmkit/core";
import {
  type CaptureFindings,
  type CaptureSummary,
  createResult,
  type ResultDocument,
} from "@llmkit/results";
import { manifestUrl } from "../assets.js";
import type { Recording } from "../recording/open.js";
import { compareRecordings, noFindings, sideOf } from "./recordings.js";

export interface CaptureReport extends CaptureSummary {
  /** The run's timings. A comparison of two folders has no cases. */
  result: ResultDocument;
}

export function emptyResult(): Promise<ResultDocument> {
  return createResult({ tool: "capture-experiments", packages: packageVersions(manifestUrl) });
}

export async function reportOn(
  baseline: Recording | undefined,
  current: Recording,
  experiments: string[],
  result: ResultDocument,
  secrets?: SecretSources,
): Promise<CaptureReport> {
  const findings = await compareRecordings(baseline, current, experiments, secrets);
  const { verdict, reason } = judge(findings, baseline !== undefined);
  const hasDoubt = findings.warnings.some(({ severity }) => severity === "inconclusive");
  return {
    verdict,
    reason,
    inconclusive: verdict === "inconclusive" || hasDoubt,
    recorded: baseline && sideOf(baseline, experiments),
    now: sideOf(current, experiments),
    experiments,
    ...findings,
    result,
  };
}

/** A comparison that finds no difference is still no pass if it checked nothing, or could not check a limit. */
function judge(
  { files, limits, failures, checked, uncheckedLimits }: CaptureFindings,
  hasBaseline: boolean,
): Pick<CaptureReport, "verdict" | "reason"> {
  const hasDrift = files.some(({ status }) => status !== "match");
  if (hasDrift || limits.length > 0 || failures.length > 0) return { verdict: "failed" };
  const unknownFacts = uncheckedLimits.filter(({ fact }) => fact !== undefined);
  if (unknownFacts.length > 0) {
    const reasons = groupBy(unknownFacts, ({ file, message }) => `${file} ${message}`).map((group) => {
      const [{ file, message }] = group;
      return `${file} (${group.map(({ fact }) => fact).join(", ")}): ${message}`;
    });
    return { verdict: "inconclusive", reason: reasons.join(". ") };
  }
  if (!hasBaseline) return { verdict: "passed" };
  if (uncheckedLimits.length > 0) {
    const names = [...new Set(uncheckedLimits.map(({ file }) => file))].join(", ");
    const reason = `the baseline has no like timing for a tolerance on ${names}; accept this recording to give it one`;
    return { verdict: "inconclusive", reason };
  }
  if (checked === 0) {
    const reason =
      "no fact and no limit was checked; use a client that has facts, ignore fewer of them, or limit a timing";
    return { verdict: "inconclusive", reason };
  }
  return { verdict: "passed" };
}

export async function skippedReport(reason: string, experiments: string[]): Promise<CaptureReport> {
  const result = await emptyResult();
  result.warnings.push({ code: "skipped", severity: "note", message: reason });
  return { verdict: "skipped", reason, inconclusive: true, experiments, ...noFindings(), result };
}
