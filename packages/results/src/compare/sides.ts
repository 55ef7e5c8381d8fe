import { canonical } from "@llmkit/system";
import type { Case, Metric, ResultDocument } from "../document.js";
import { ResultError } from "../error.js";

/** One workload, in every document of a side. */
export interface Workload {
  tool: string;
  name: string;
  params: Case["params"];
  /** Its params may be only some of ours. */
  imported: boolean;
  /** One entry for each document, undefined where that one lacks the case. */
  cases: (Case | undefined)[];
}

/** Without copies, which would pass for agreeing runs. Ranks would too, and are refused. */
export function separateRuns(documents: readonly ResultDocument[], label: string): ResultDocument[] {
  const ranks = new Map<string, number>();
  const seen = new Set<string>();
  return documents.filter(({ runId, rank, cases }) => {
    if ((ranks.get(runId) ?? rank) !== rank)
      throw new ResultError("not-comparable", `${label} holds several ranks of one run; merge them first`);
    ranks.set(runId, rank);
    const identity = JSON.stringify([runId, cases.map(({ metrics }) => metrics)]);
    return !seen.has(identity) && seen.add(identity);
  });
}

export function workloadsOf(documents: readonly ResultDocument[], ignored: readonly string[]): Workload[] {
  const workloads = new Map<string, Workload>();
  documents.forEach(({ tool, cases, importedFrom }, at) => {
    const times = new Map<string, number>();
    for (const each of cases) {
      const params = Object.fromEntries(
        Object.entries(each.params).filter(([key]) => !ignored.includes(key)),
      );
      const identity = canonical([tool, params]);
      times.set(identity, (times.get(identity) ?? 0) + 1);
      // A workload that a document has twice is matched in order.
      const key = `${times.get(identity)}${identity}`;
      const workload = workloads.get(key) ?? {
        ...{ tool, name: each.name, params, imported: importedFrom !== undefined },
        cases: documents.map(() => undefined),
      };
      workload.cases[at] = each;
      workloads.set(key, workload);
    }
  });
  return [...workloads.values()];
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
