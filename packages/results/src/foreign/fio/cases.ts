// Sorts fio's runs into cases. bench-storage's `sustained` is one case that writes and then reads, for which fio needs
// two jobs. So a run of random writes and a run of random reads of the same workload are joined into one repeat.
import { groupBy, sum } from "@llmkit/core";
import type { ImportedRun } from "../types.js";

/** Each list holds the repeats of one case. */
export function casesOf(runs: readonly ImportedRun[]): ImportedRun[][] {
  const workloads = groupBy(runs, ({ params, settings }) => [
    params,
    settings.engine,
    settings.direct,
    settings.path,
  ]);
  return workloads.flatMap(casesOfWorkload);
}

function casesOfWorkload(runs: ImportedRun[]): ImportedRun[][] {
  const joined = joinWritesWithReads(runs);
  if (joined) return [joined];
  // Each of several deployments may still have writes and reads of its own to join.
  const deployments = groupBy(runs, ({ deployment }) => deployment);
  if (deployments.length > 1) return deployments.flatMap(casesOfWorkload);
  return groupBy(runs, ({ settings }) => settings);
}

/** Gives undefined unless the runs hold exactly one kind of write job and one kind of read job. */
function joinWritesWithReads(runs: ImportedRun[]): ImportedRun[] | undefined {
  if (runs[0].params.workload !== "sustained") return undefined;
  const kinds = groupBy(runs, (run) => [run.settings, run.deployment, hasWritten(run), hasRead(run)]);
  const writeKinds = kinds.filter(([run]) => hasWritten(run));
  const readKinds = kinds.filter(([run]) => hasRead(run));
  if (writeKinds.length !== 1 || readKinds.length !== 1 || writeKinds[0] === readKinds[0]) return undefined;

  const [writes] = writeKinds;
  const [reads] = readKinds;
  const pairCount = Math.min(writes.length, reads.length);
  const pairs = writes.slice(0, pairCount).map((write, index) => joinRuns(write, reads[index]));
  // A run that moved nothing is kept for its failures.
  const failedRuns = kinds.filter((kind) => kind !== writes && kind !== reads).flat();
  return [...pairs, ...writes.slice(pairCount), ...reads.slice(pairCount), ...failedRuns];
}

function hasWritten({ values }: ImportedRun): boolean {
  return values.write_bytes !== undefined;
}

function hasRead({ values }: ImportedRun): boolean {
  return values.read_bytes !== undefined;
}

function joinRuns(write: ImportedRun, read: ImportedRun): ImportedRun {
  return {
    ...write,
    durationS: write.durationS + read.durationS,
    complete: write.complete && read.complete,
    values: {
      ...write.values,
      ...read.values,
      completed: sum([write.values.completed, read.values.completed]),
      failed_pages: sum([write.values.failed_pages, read.values.failed_pages]),
    },
    distributions: { ...write.distributions, ...read.distributions },
    failures: [...write.failures, ...read.failures],
  };
}
