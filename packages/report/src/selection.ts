// Chooses the results to draw in full when there are more than `detail`, while holding few of them in memory.
//
// Two lists are kept, each of at most `detail` results: the newest result of each workload, and the results that
// need attention most. A result that is in neither list can be dropped as soon as it has been summarised.
import { groupBy } from "@llmkit/core";
import { greatest, least } from "d3-array";
import { unique } from "./lists.js";
import type { CaseSummary, DetailedRun, History, RunStatus, RunSummary } from "./run-types.js";
import { DEPLOYMENT_FACTS, SUBJECT_FACTS, setupKey } from "./setup.js";

const URGENCY: Record<RunStatus, number> = { fine: 0, undecided: 1, failed: 2, "bad-verdict": 3 };

/** It is 0 for a result that needs no attention. */
export function urgencyOf({ status }: RunSummary): number {
  return URGENCY[status];
}

interface SelectionKeys {
  /** The result's place in the order given. */
  position: number;
  /** The workload, and what it measured. */
  subject: string;
  deployment: string;
}

export class DetailSelection {
  readonly #detail: number;
  readonly #keys = new WeakMap<DetailedRun, SelectionKeys>();
  readonly #urgent: DetailedRun[] = [];
  #newest: DetailedRun[] = [];
  #count = 0;

  constructor(detail: number) {
    this.#detail = detail;
  }

  add(run: DetailedRun): void {
    this.#keys.set(run, {
      position: this.#count,
      subject: workloadKey(run, ({ identity, setup }) => identity + setupKey(setup, SUBJECT_FACTS)),
      deployment: run.cases.map(({ setup }) => setupKey(setup, DEPLOYMENT_FACTS)).join(),
    });
    this.#count++;
    this.#newest.push(run);
    if (this.#count > this.#detail) this.#trimNewest();
    if (urgencyOf(run) > 0) {
      this.#urgent.unshift(run);
      this.#urgent.sort((a, b) => urgencyOf(b) - urgencyOf(a) || b.startedMs - a.startedMs);
      this.#urgent.splice(this.#detail);
    }
  }

  /** Gives the chosen results in the order given. It needs the histories to see which deployments replaced others. */
  finish(histories: readonly History[]): DetailedRun[] {
    if (this.#count <= this.#detail) return this.#newest;
    const historyIndices = new Map<CaseSummary, number>();
    for (const [index, { entries }] of histories.entries()) {
      for (const { summary } of entries) historyIndices.set(summary, index);
    }
    const newest = newestOfEach(this.#newest, (run) =>
      workloadKey(run, (summary) => historyIndices.get(summary) ?? summary.identity),
    );
    return this.#inGivenOrder(unique([...newest, ...this.#urgent]));
  }

  #trimNewest(): void {
    const kept = newestOfEach(this.#newest, (run) => {
      const keys = this.#keys.get(run);
      return [keys?.subject, keys?.deployment];
    });
    if (kept.length > this.#detail) {
      // A workload that ran on several deployments loses one first. Otherwise the commonest tool loses a workload.
      const bySubject = groupBy(kept, (run) => this.#keys.get(run)?.subject);
      const groups = bySubject.length < kept.length ? bySubject : groupBy(kept, ({ tool }) => tool);
      const largestSize = Math.max(...groups.map(({ length }) => length));
      const candidates = groups.filter(({ length }) => length === largestSize).flat();
      const oldest = least(candidates, startOf) as DetailedRun;
      kept.splice(kept.indexOf(oldest), 1);
    }
    this.#newest = this.#inGivenOrder(kept);
  }

  #inGivenOrder(runs: DetailedRun[]): DetailedRun[] {
    const positionOf = (run: DetailedRun): number => this.#keys.get(run)?.position ?? 0;
    return runs.sort((a, b) => positionOf(a) - positionOf(b));
  }
}

function workloadKey(run: DetailedRun, caseKey: (summary: CaseSummary) => string | number): string {
  const comparedNames = (run.document.comparison?.cases ?? []).map(({ name }) => name);
  return [run.tool, run.isUnmergedRank, ...run.cases.map(caseKey), ...comparedNames].join();
}

/** Of two runs that started together, the one that was given later counts as the newer. */
function newestOfEach(runs: DetailedRun[], keyOf: (run: DetailedRun) => unknown): DetailedRun[] {
  return groupBy(runs, keyOf).map((group) => greatest(group.reverse(), startOf) as DetailedRun);
}

function startOf({ startedMs }: RunSummary): number {
  return startedMs;
}
