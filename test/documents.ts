import { randomUUID } from "node:crypto";
import type { Case, Metric, ResultDocument } from "../packages/results/src/index.js";

let clock = Date.UTC(2026, 0, 1);

/**
 * A primary metric, unless it is a count, a tail or goodput. A name that ends in `_ms` is better lower, and one that
 * starts with `failed` counts failures.
 */
function metricOf(name: string, runs: number[]): Metric {
  const total = runs.reduce((sum, value) => sum + value, 0);
  if (/^(failed|completed|(in|out)put_tokens$)/.test(name)) {
    const better = name.startsWith("failed") ? { better: "lower" as const } : {};
    const unit = name.endsWith("_tokens") ? "tokens" : "requests";
    return { value: total, unit, ...better, overRepeats: "sum", overRanks: "sum", runs };
  }
  const primary = !/_p9\d_ms$|^goodput/.test(name);
  const isTime = name.endsWith("_ms");
  return {
    value: total / runs.length,
    unit: isTime ? "ms" : "1/s",
    better: isTime ? "lower" : "higher",
    primary,
    overRepeats: "mean",
    overRanks: "median",
    runs,
  };
}

/** Each metric's runs, by name. */
export function caseWith(runs: Record<string, number[]>, fields: Partial<Case> = {}): Case {
  const repeats = Object.values(runs)[0].map(() => {
    clock += 1000;
    return { startedAt: new Date(clock).toISOString(), durationS: 1, perSecond: {}, distributions: {} };
  });
  const metrics = Object.fromEntries(
    Object.entries(runs).map(([name, values]) => [name, metricOf(name, values)]),
  );
  return {
    name: "only",
    source: "simulated",
    complete: true,
    params: {},
    settings: {},
    metrics,
    repeats,
    ...fields,
  };
}

export function documentOf(cases: Case | Case[], fields: Partial<ResultDocument> = {}): ResultDocument {
  return {
    format: "llmkit-result/1",
    tool: "demo",
    runId: randomUUID(),
    rank: 0,
    worldSize: 1,
    startedAt: new Date(clock).toISOString(),
    environment: {},
    cases: [cases].flat(),
    warnings: [],
    ...fields,
  };
}

/** A document of one case. */
export function documentWith(runs: Record<string, number[]>, fields: Partial<Case> = {}): ResultDocument {
  return documentOf(caseWith(runs, fields));
}
