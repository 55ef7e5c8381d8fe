// Sorts the cases of one side of a comparison into workloads. A workload is a tool and a set of params, and has at
// most one case in each of the side's runs.
import { canonical } from "@llmkit/core";
import type { Case, ResultDocument, Warning } from "../document.js";
import { ResultError } from "../error.js";
import { uniqueBy } from "../unique.js";

/** The documents that one run gave. There are several when a script ran several benchmarks. */
export type RunDocuments = readonly ResultDocument[];

/** One value for each side of a comparison. `next` is the side that documents and messages call `new`. */
export interface Sides<Value> {
  base: Value;
  next: Value;
}

/** A case with the warnings of its document, which tell whether the server kept to the lengths asked for. */
export interface CaseRun {
  case: Case;
  warnings: readonly Warning[];
}

/** One workload, in every run of a side. */
export interface Workload {
  tool: string;
  name: string;
  params: Case["params"];
  /** It was read from another program's file, which may record only some of llmkit's params. */
  isImported: boolean;
  /** One entry for each run of the side, which is undefined where that run lacks the workload. */
  runs: (CaseRun | undefined)[];
}

export function mapSides<From, To>({ base, next }: Sides<From>, convert: (side: From) => To): Sides<To> {
  return { base: convert(base), next: convert(next) };
}

/** Drops copies of a run and refuses the ranks of one run. Both would pass for separate runs that agree. */
export function independentRuns(runs: readonly RunDocuments[], label: string): RunDocuments[] {
  const rankByRunId = new Map<string, number>();
  for (const { runId, rank } of runs.flat()) {
    if (rankByRunId.has(runId) && rankByRunId.get(runId) !== rank) {
      throw new ResultError("not-comparable", `${label} holds several ranks of one run; merge them first`);
    }
    rankByRunId.set(runId, rank);
  }
  return uniqueBy(runs, identityOfRun);
}

function identityOfRun(run: RunDocuments): string {
  return JSON.stringify(run.map(({ runId, cases }) => [runId, cases.map(({ metrics }) => metrics)]));
}

export function workloadsOf(runs: readonly RunDocuments[], ignoreParams: readonly string[]): Workload[] {
  const workloads = new Map<string, Workload>();
  for (const [runIndex, run] of runs.entries()) {
    const timesSeen = new Map<string, number>();
    for (const { tool, cases, warnings, importedFrom } of run) {
      for (const measured of cases) {
        const params = withoutParams(withPlainDataset(measured.params), ignoreParams);
        const identity = identityOf({ tool, params });
        // Where a run has the same workload twice, the first matches the first and the second the second.
        const occurrence = (timesSeen.get(identity) ?? 0) + 1;
        timesSeen.set(identity, occurrence);
        const key = `${occurrence}${identity}`;

        const workload = workloads.get(key) ?? {
          tool,
          name: measured.name,
          params,
          isImported: importedFrom !== undefined,
          runs: runs.map(() => undefined),
        };
        workload.runs[runIndex] = { case: measured, warnings };
        workloads.set(key, workload);
      }
    }
  }
  return [...workloads.values()];
}

/** `random-ids` is another name of the workload `random`. */
function withPlainDataset(params: Case["params"]): Case["params"] {
  return params.dataset === "random-ids" ? { ...params, dataset: "random" } : params;
}

function withoutParams(params: Case["params"], names: readonly string[]): Case["params"] {
  return Object.fromEntries(Object.entries(params).filter(([name]) => !names.includes(name)));
}

export function identityOf({ tool, params }: Pick<Workload, "tool" | "params">): string {
  return canonical([tool, params]);
}

export function caseRunsOf({ runs }: Workload): CaseRun[] {
  return runs.filter((run) => run !== undefined);
}

export function casesOf(workload: Workload): Case[] {
  return caseRunsOf(workload).map((run) => run.case);
}

export function casesOfBoth({ base, next }: Sides<Workload>): Case[] {
  return [...casesOf(base), ...casesOf(next)];
}

/** Whether the workload is one of the rates that a search for the highest request rate tried. */
export function isSearchTrial(workload: Workload): boolean {
  return casesOf(workload).some(({ settings }) => settings.limitsMet !== undefined);
}
