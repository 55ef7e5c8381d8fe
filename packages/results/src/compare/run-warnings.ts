import type { ResultDocument, Warning } from "../document.js";
import { tally } from "./failures.js";
import { casesOf, type Workload } from "./sides.js";
import type { Doubt } from "./types.js";

// A run that its user ended is short, not broken.
const USER_STOPS = new Set(["interrupted", "unfinished"]);

/** What the documents said of themselves, once for each side, code and case. */
export function inheritedWarnings(documents: readonly ResultDocument[], side: "base" | "new"): Warning[] {
  const all = documents.flatMap(({ warnings, error, rank, worldSize }): Warning[] => [
    ...warnings.filter(({ code, severity }) => code !== "few-samples" && severity !== "failure"),
    ...(error
      ? [{ code: "stopped-early", severity: "note" as const, message: `it stopped early: ${error.message}` }]
      : []),
    ...(worldSize > 1
      ? [
          {
            code: "one-rank",
            severity: "note" as const,
            message: `it is rank ${rank} of ${worldSize}, not the whole run`,
          },
        ]
      : []),
  ]);
  const distinct = new Map(
    all.map((warning) => [`${warning.code} ${warning.severity} ${warning.case}`, warning]),
  );
  return [...distinct.values()].map((warning) => ({ ...warning, message: `${side}: ${warning.message}` }));
}

/** A run that stopped early may lack the very cases or repeats that would have shown a regression. */
export function stoppedEarly(documents: readonly ResultDocument[], side: "base" | "new"): Doubt[] {
  const error = documents.find((document) => document.error)?.error;
  return error ? [{ code: "stopped-early", message: `the ${side} run stopped early: ${error.message}` }] : [];
}

/** Failures of a whole run on the new side. A run that broke is no less broken because the base broke too. */
export function runFailures(base: readonly ResultDocument[], next: readonly ResultDocument[]): Warning[] {
  const [before, after] = [base, next].map(
    (side) =>
      new Map(
        side
          .flatMap(({ error, warnings }) => [
            ...(error && !USER_STOPS.has(error.code) ? [error] : []),
            ...warnings.filter(({ severity }) => severity === "failure"),
          ])
          .map(({ code, message }) => [code, message]),
      ),
  );
  return [...after].map(([code, message]) =>
    before.has(code)
      ? { code: "both-failed", severity: "note", message: `both runs failed: ${message}` }
      : { code: "new-failure", severity: "note", message: `only the new run failed: ${message}` },
  );
}

/** The benchmark goes on with another route when one fails. That is a new failure if the base needed no other. */
export function routeFailures(base: readonly ResultDocument[], next: readonly ResultDocument[]): Warning[] {
  const baseBackends = new Set(base.flatMap(backendsOf));
  const refusal = next
    .filter(
      (document) => baseBackends.size > 0 && backendsOf(document).some((each) => !baseBackends.has(each)),
    )
    .flatMap(({ warnings }) => warnings)
    .find(({ code }) => code === "route-refused");
  return refusal
    ? [{ code: "new-failure", severity: "note", message: `only on the new side, ${refusal.message}` }]
    : [];
}

function backendsOf({ cases }: ResultDocument): unknown[] {
  return cases.flatMap(({ settings }) => settings.backend ?? []);
}

/** A case without a baseline has no verdict, but whatever fails in it is new. */
export function addedCaseFailures(workload: Workload): Warning[] {
  const { failed } = tally(casesOf(workload));
  const message = `${failed} failed in this case, which the base lacks`;
  return failed > 0 ? [{ code: "new-failure", severity: "note", message, case: workload.name }] : [];
}
