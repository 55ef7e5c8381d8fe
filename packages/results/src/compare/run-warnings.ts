// What a comparison says about whole runs, as opposed to their cases.
import type { ResultDocument, Warning } from "../document.js";
import { tallyFailures } from "./failures.js";
import type { Doubt } from "./types.js";
import { casesOf, mapSides, type Sides, type Workload } from "./workloads.js";

// A run that its user ended is short, and not broken.
const STOPPED_BY_USER = new Set(["interrupted", "unfinished"]);

type SideName = "base" | "new";
type Documents = readonly ResultDocument[];

/** What a side's documents say about themselves. Each kind of warning is given once, and keeps its severity. */
export function inheritedWarnings(documents: Documents, side: SideName): Warning[] {
  const lastOfEachKind = new Map<string, Warning>();
  for (const warning of documents.flatMap(warningsToInherit)) {
    lastOfEachKind.set(`${warning.code} ${warning.severity} ${warning.case}`, warning);
  }
  return [...lastOfEachKind.values()].map((warning) => ({
    ...warning,
    message: `${side}: ${warning.message}`,
  }));
}

function warningsToInherit({ warnings, error, rank, worldSize }: ResultDocument): Warning[] {
  // A shortage of samples shows as noise in the comparison, and `runFailures` judges the failures.
  const inherited = warnings.filter(({ code, severity }) => code !== "few-samples" && severity !== "failure");
  if (error) {
    inherited.push({
      code: "stopped-early",
      severity: "note",
      message: `it stopped early: ${error.message}`,
    });
  }
  if (worldSize > 1) {
    const message = `it is rank ${rank} of ${worldSize}, not the whole run`;
    inherited.push({ code: "one-rank", severity: "note", message });
  }
  return inherited;
}

/** A run that stopped early may lack the very cases or repeats that would have shown a regression. */
export function stoppedEarlyDoubts(documents: Documents, side: SideName): Doubt[] {
  const error = documents.find((document) => document.error)?.error;
  return error ? [{ code: "stopped-early", message: `the ${side} run stopped early: ${error.message}` }] : [];
}

/** Failures of a whole run on the new side. A run that broke is no less broken because the base broke too. */
export function runFailures(documents: Sides<Documents>): Warning[] {
  const { base, next } = mapSides(documents, failureMessagesByCode);
  return [...next].map(([code, message]): Warning => {
    if (!base.has(code)) return newFailure(`only the new run failed: ${message}`);
    return { code: "both-failed", severity: "note", message: `both runs failed: ${message}` };
  });
}

function failureMessagesByCode(documents: Documents): Map<string, string> {
  const messages = new Map<string, string>();
  for (const { error, warnings } of documents) {
    if (error && !STOPPED_BY_USER.has(error.code)) messages.set(error.code, error.message);
    for (const { code, severity, message } of warnings) {
      if (severity === "failure") messages.set(code, message);
    }
  }
  return messages;
}

/** bench-serving goes on with another route when one is refused. That is a new failure if the base needed no other. */
export function routeFailures({ base, next }: Sides<Documents>): Warning[] {
  const baseBackends = new Set(base.flatMap(backendsOf));
  if (baseBackends.size === 0) return [];
  const refusal = next
    .filter((document) => backendsOf(document).some((backend) => !baseBackends.has(backend)))
    .flatMap(({ warnings }) => warnings)
    .find(({ code }) => code === "route-refused");
  return refusal ? [newFailure(`only on the new side, ${refusal.message}`)] : [];
}

function backendsOf({ cases }: ResultDocument): unknown[] {
  return cases.flatMap(({ settings }) => settings.backend ?? []);
}

/** A case without a baseline has no verdict, but whatever fails in it is new. */
export function addedCaseFailures(workload: Workload): Warning[] {
  const { failed } = tallyFailures(casesOf(workload));
  if (failed === 0) return [];
  return [{ ...newFailure(`${failed} failed in this case, which the base lacks`), case: workload.name }];
}

function newFailure(message: string): Warning {
  return { code: "new-failure", severity: "note", message };
}
