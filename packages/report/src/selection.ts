// Chooses the results to draw in full when there are more than `detail`, while holding few of them in memory.
import { groupBy } from "@llmkit/core";
import { greatest, least } from "d3-array";
import type { History } from "./history/histories.js";
import type { CaseDigest, FullRun, Run } from "./runs.js";
import { DEPLOYMENT_FACTS, SUBJECT_FACTS, setupKey } from "./setup.js";

/** 0 for a result that needs no attention. A bad verdict comes before a failure, and that before an open verdict. */
export function urgencyOf({ standing }: Run): number {
  return ["fine", "open", "failed", "bad-verdict"].indexOf(standing);
}

/** Keeps up to `detail` of the newest results of each workload, and beside them as many that need attention. */
export class Selection {
  #newest: FullRun[] = [];
  #urgent: FullRun[] = [];
  #count = 0;
  readonly #keys = new WeakMap<FullRun, { position: number; subject: string; deployment: string }>();

  constructor(private readonly detail: number) {}

  add(run: FullRun): void {
    this.#keys.set(run, {
      position: this.#count++,
      subject: workloadKey(run, ({ identity, setup }) => identity + setupKey(setup, SUBJECT_FACTS)),
      deployment: run.cases.map(({ setup }) => setupKey(setup, DEPLOYMENT_FACTS)).join(),
    });
    this.#newest.push(run);
    if (this.#count > this.detail) this.#thin();
    if (urgencyOf(run) > 0) {
      this.#urgent.unshift(run);
      this.#urgent.sort((a, b) => urgencyOf(b) - urgencyOf(a) || b.startedMs - a.startedMs);
      this.#urgent.splice(this.detail);
    }
  }

  /** In the order given. Only the histories, known at the end, show which deployments replaced others. */
  finish(histories: readonly History[]): FullRun[] {
    if (this.#count <= this.detail) return this.#newest;
    const numbers = new Map(histories.flatMap(({ entries }, at) => entries.map(({ each }) => [each, at])));
    const newest = newestOfEach(this.#newest, (run) =>
      workloadKey(run, (each) => numbers.get(each) ?? each.identity),
    );
    return this.#inOrder([...new Set([...newest, ...this.#urgent])]);
  }

  #thin(): void {
    const kept = newestOfEach(this.#newest, (run) => {
      const keys = this.#keys.get(run);
      return [keys?.subject, keys?.deployment];
    });
    if (kept.length > this.detail) {
      // A workload that ran on several deployments loses one first. Otherwise the commonest tool loses a workload.
      const bySubject = groupBy(kept, (run) => this.#keys.get(run)?.subject);
      const groups = bySubject.length < kept.length ? bySubject : groupBy(kept, ({ tool }) => tool);
      const largest = Math.max(...groups.map(({ length }) => length));
      const crowded = groups.filter(({ length }) => length === largest).flat();
      kept.splice(kept.indexOf(least(crowded, startOf) as FullRun), 1);
    }
    this.#newest = this.#inOrder(kept);
  }

  #inOrder(runs: FullRun[]): FullRun[] {
    const positionOf = (run: FullRun): number => this.#keys.get(run)?.position ?? 0;
    return runs.sort((a, b) => positionOf(a) - positionOf(b));
  }
}

function workloadKey(run: FullRun, caseKey: (each: CaseDigest) => string | number): string {
  const compared = run.document.comparison?.cases ?? [];
  return [run.tool, run.isPart, ...run.cases.map(caseKey), ...compared.map(({ name }) => name)].join();
}

/** Of two that started together, the later one given counts as the newer. */
function newestOfEach(runs: FullRun[], keyOf: (run: FullRun) => unknown): FullRun[] {
  return groupBy(runs, keyOf).map((same) => greatest(same.reverse(), startOf) as FullRun);
}

function startOf({ startedMs }: Run): number {
  return startedMs;
}
