import { canonical } from "@llmkit/core";
import type { Case, Metric, ResultDocument, Warning } from "../document.js";
import { ResultError } from "../error.js";
import type { CaseRun } from "./work.js";

/** The documents that one run gave. There are several when a script ran several benchmarks. */
export type Run = readonly ResultDocument[];

/** One workload, in every run of a side. */
export interface Workload {
  tool: string;
  name: string;
  params: Case["params"];
  /** Its params may be only some of ours. */
  imported: boolean;
  /** One entry for each run, undefined where that one lacks the case. */
  cases: (Case | undefined)[];
  /** The warnings of the document that each case is in. */
  warnings: (readonly Warning[])[];
}

/** Without copies, which would pass for agreeing runs. Ranks would too, and are refused. */
export function separateRuns(runs: readonly Run[], label: string): Run[] {
  const ranks = new Map<string, number>();
  for (const { runId, rank } of runs.flat()) {
    if ((ranks.get(runId) ?? rank) !== rank)
      throw new ResultError("not-comparable", `${label} holds several ranks of one run; merge them first`);
    ranks.set(runId, rank);
  }
  const seen = new Set<string>();
  return runs.filter((run) => {
    const identity = JSON.stringify(
      run.map(({ runId, cases }) => [runId, cases.map(({ metrics }) => metrics)]),
    );
    return !seen.has(identity) && seen.add(identity);
  });
}

export function workloadsOf(runs: readonly Run[], ignored: readonly string[]): Workload[] {
  const workloads = new Map<string, Workload>();
  for (const [at, run] of runs.entries()) {
    const times = new Map<string, number>();
    for (const { tool, cases, warnings, importedFrom } of run) {
      for (const each of cases) {
        const params = Object.fromEntries(
          Object.entries(each.params).filter(([key]) => !ignored.includes(key)),
        );
        const identity = canonical([tool, params]);
        times.set(identity, (times.get(identity) ?? 0) + 1);
        // A workload that a run has twice is matched in order.
        const key = `${times.get(identity)}${identity}`;
        const workload = workloads.get(key) ?? {
          tool,
          name: each.name,
          params,
          imported: importedFrom !== undefined,
          cases: runs.map(() => undefined),
          warnings: runs.map(() => []),
        };
        workload.cases[at] = each;
        workload.warnings[at] = warnings;
        workloads.set(key, workload);
      }
    }
  }
  return [...workloads.values()];
}

export function caseRunsOf({ cases, warnings }: Workload): CaseRun[] {
  return cases.flatMap((each, at) => (each ? { case: each, warnings: warnings[at] } : []));
}

/** One of the rates that a search for the highest rate tried. */
export function isSearchTrial(workload: Workload): boolean {
  return casesOf(workload).some(({ settings }) => settings.limitsMet !== undefined);
}

export function casesOf({ cases }: Workload): Case[] {
  return cases.filter((each) => each !== undefined);
}

export function metricOf(each: Case | undefined, name: string): Metric | undefined {
  return each && Object.hasOwn(each.metrics, name) ? each.metrics[name] : undefined;
}

/** The metric's values in the repeats that ran to their end. */
export function wholeRuns(each: Case | undefined, name: string): number[] {
  const metric = metricOf(each, name);
  return (metric?.runs ?? []).filter(
    (_, at) => each?.repeats[metric?.runRepeats?.[at] ?? at]?.complete !== false,
  );
}

/** Geometric, where the values allow it. */
export function centreOf(values: readonly number[], geometric = values.every((value) => value > 0)): number {
  if (values.every((value) => value === values[0])) return values[0];
  const mean = values.reduce((sum, value) => sum + (geometric ? Math.log(value) : value) / values.length, 0);
  return geometric ? Math.exp(mean) : mean;
}
