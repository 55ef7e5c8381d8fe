// Finds the fewest compute threads that saturate the memory, from cases that differ only in their threads. Memory
// counts as saturated where the rate at which the weights are read stops growing.
import { groupBy, maxOf } from "@llmkit/core";
import { buildCase, type Case, type ResultDocument, type Warning } from "@llmkit/results";
import { saturationMetrics } from "./metrics.js";
import { nameOverThreads } from "./sweep.js";

/** A rate this close to the best is within the noise of a shared machine. */
const SATURATED_SHARE = 0.9;

/** With more tokens for each read of an expert, arithmetic and not memory may be what stops the growth. */
const MAX_MEMORY_BOUND_BATCH = 2;

type ThreadRow = { computeThreads: number; weightsGbPerS: number; computeMeanMs: number };

/** One estimated case for each sweep of threads. `cpus` is how many threads can run at once. */
export function saturationsOf(
  document: ResultDocument,
  cpus: number,
): { cases: Case[]; warnings: Warning[] } {
  const measured = document.cases.filter(({ metrics }) => metrics.weights_gb_per_s);
  const cases: Case[] = [];
  const warnings: Warning[] = [];
  for (const sweep of groupBy(measured, ({ name }) => nameOverThreads(name))) {
    const rows = sweep.map(({ params, metrics }) => ({
      computeThreads: Number(params.computeThreads),
      weightsGbPerS: metrics.weights_gb_per_s.value,
      computeMeanMs: metrics.compute_mean_ms.value,
    }));
    const peak = maxOf(rows.map(({ weightsGbPerS }) => weightsGbPerS));
    const fewest = rows.find(({ weightsGbPerS }) => weightsGbPerS >= SATURATED_SHARE * peak) as ThreadRow;
    const doubt = whyNotMemory(sweep, document.warnings) ?? whyNotSaturated(rows, fewest, cpus);

    const name = `${nameOverThreads(sweep[0].name)} saturation`;
    const { computeThreads: _param, ...params } = sweep[0].params;
    const { computeThreads: _setting, ...settings } = sweep[0].settings;
    const values = {
      saturating_threads: doubt ? undefined : fewest.computeThreads,
      peak_weights_gb_per_s: peak,
    };
    const built = buildCase({
      name,
      source: "estimated",
      params,
      settings,
      metrics: saturationMetrics,
      measurements: [
        { startedAt: new Date(sweep[0].repeats[0].startedAt), durationS: 0, complete: true, values },
      ],
    });
    cases.push({ ...built.case, tables: { threads: rows } });
    if (doubt) warnings.push({ code: "not-saturated", severity: "note", message: doubt, case: name });
  }
  return { cases, warnings };
}

function whyNotMemory(sweep: Case[], warnings: Warning[]): string | undefined {
  const [{ name, metrics }] = sweep;
  if (metrics.effective_batch.value > MAX_MEMORY_BOUND_BATCH) {
    return "each expert gets several tokens, so arithmetic may be the limit; sweep the threads with a batch of 1";
  }
  if (warnings.some((warning) => warning.code === "cache-resident" && warning.case === name)) {
    return "the weights stay in the CPU's caches, so the memory was not measured";
  }
  return undefined;
}

/** Threads beyond the CPUs gain nothing whatever the memory does, so they show no plateau. */
function whyNotSaturated(rows: ThreadRow[], fewest: ThreadRow, cpus: number): string | undefined {
  const hasPlateau = rows.some(
    ({ computeThreads }) => computeThreads > fewest.computeThreads && computeThreads <= cpus,
  );
  if (hasPlateau) return undefined;
  if (fewest.computeThreads >= cpus)
    return `the rate still grows up to all ${cpus} usable CPUs, so they do not saturate the memory`;
  return `no count between ${fewest.computeThreads} threads and the ${cpus} usable CPUs shows whether the rate still grows; add one`;
}
