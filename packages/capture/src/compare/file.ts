// Compares one file of two recordings. Without a baseline, it holds the file to the suite's bounds alone.
import type { Masker } from "@llmkit/core";
import type { CaptureFindings, FactDifference } from "@llmkit/results";
import type { Rule } from "../recording/manifest.js";
import { type ReadOutcome, type RecordedFile, readRecordedFile } from "../recording/open.js";
import { compareFacts } from "./facts.js";
import type { FilePair } from "./file-pair.js";
import { showsSecret } from "./masked.js";
import { compareTimings } from "./timings.js";

export interface ComparisonContext {
  /** False when only one of the recordings is simulated. */
  isSameSource: boolean;
  masker: Masker;
  findings: CaptureFindings;
}

/** Adds to the context's findings. */
export async function compareFile(
  baseline: RecordedFile | undefined,
  current: RecordedFile,
  { isSameSource, masker, findings }: ComparisonContext,
): Promise<void> {
  const before: ReadOutcome = baseline ? await readRecordedFile(baseline) : {};
  const after = await readRecordedFile(current);
  const { name: file, experiment } = current;
  const pair: FilePair = { baseline, current, before, after, rules: rulesOf(baseline, current), findings };
  addWarnings(pair, masker);

  // A failed experiment is reported once, and not again for each of its files. Where the baseline's file is sound,
  // a problem or a lack of tokens shows as drift.
  if (current.listed?.experiment.status !== "failed") {
    if (after.problem && !baseline) {
      findings.failures.push({ experiment, file, message: `${file}: ${after.problem}` });
    }
    if (after.isEmpty && (!baseline || before.isEmpty)) {
      findings.failures.push({ experiment, file, message: `${file}: the server produced no tokens` });
    }
  }

  const differences: FactDifference[] = [];
  if (!after.problem) {
    differences.push(...compareFacts(before.problem ? { ...pair, baseline: undefined } : pair, masker));
    compareTimings(pair, isSameSource);
  }
  if (!baseline) return;
  // Two failures never match, since neither says how the server behaves.
  if (before.problem || after.problem) {
    differences.push({
      fact: "outcome",
      recorded: before.problem ?? "fine",
      now: after.problem ?? "fine",
      details: [],
    });
  }
  // The idle probe has only timings, so it has no facts that could match.
  if (differences.length === 0 && current.kind === "ttft-idle") return;
  findings.files.push({ file, experiment, status: differences.length > 0 ? "drift" : "match", differences });
}

/** The newer recording's rules count. A file that a tolerated crash cut short is held to none. */
function rulesOf(baseline: RecordedFile | undefined, current: RecordedFile): Rule[] {
  if (current.listed?.file.cut) return [];
  return (current.listed ?? baseline?.listed)?.file.rules ?? [];
}

function addWarnings({ current, before, after, findings }: FilePair, masker: Masker): void {
  const currentWarnings = after.warnings ?? [];
  for (const warning of currentWarnings) findings.warnings.push({ ...warning, case: current.name });
  for (const warning of before.warnings ?? []) {
    if (currentWarnings.some(({ code }) => code === warning.code)) continue;
    findings.warnings.push({
      ...warning,
      message: `in the baseline, ${warning.message}`,
      case: current.name,
    });
  }
  if ([...(before.facts?.values() ?? [])].some((fact) => showsSecret(fact, masker))) {
    findings.warnings.push({
      code: "secret-in-baseline",
      severity: "note",
      message: "the baseline shows a secret in this command; accept a new recording, and replace the secret",
      case: current.name,
    });
  }
}
