// Which metrics decide a comparison. Tails and goodput are known by name, so that they also decide in imported
// results and in results whose tool did not mark them.
import type { Case } from "../document.js";
import { metricOf } from "../metric-values.js";
import { countsFailures } from "./failures.js";

/** How a deciding metric takes part in the verdict. */
export interface MetricRole {
  /** Tails and goodput are in `tail`. The metrics of a family share one risk of a false alarm. */
  family: "main" | "tail";
  /** The metric is too noisy to be settled between equal runs, so it counts only when it shows a change. */
  alarmOnly: boolean;
}

const TAIL_LATENCY = /_p(90|99)_ms$/;
const DECIDING_GOODPUT = new Set(["goodput_share", "reported_goodput_per_s"]);
// This leaves 20 requests beyond the p90. With fewer, a few slow ones move it by tens of percent.
const MIN_REQUESTS_FOR_P90 = 200;
// When most requests miss the limits, a small change of speed moves goodput many times as much.
const MIN_STEADY_GOODPUT = 0.5;

/** The metrics that decide for these runs of one workload, in the order in which the runs list them. */
export function decidingMetrics(cases: readonly Case[]): Map<string, MetricRole> {
  const names = new Set(cases.flatMap(({ metrics }) => Object.keys(metrics)));
  const roles = new Map<string, MetricRole>();
  for (const name of names) {
    const role = roleOf(name, cases, names);
    if (role) roles.set(name, role);
  }
  return roles;
}

export function isGoodput(name: string): boolean {
  return name.includes("goodput");
}

function roleOf(name: string, cases: readonly Case[], names: ReadonlySet<string>): MetricRole | undefined {
  const inEachRun = cases.flatMap((each) => metricOf(each, name) ?? []);
  if (inEachRun.some((metric) => metric.better === undefined || countsFailures(metric))) return undefined;

  // Replies that are not streamed have no TPOT, and at a fixed request rate their throughput shows nothing either.
  const replacesTpot = name === "e2e_p50_ms" && !names.has("tpot_p50_ms");
  if (replacesTpot || inEachRun.some(({ primary }) => primary)) return { family: "main", alarmOnly: false };
  if (DECIDING_GOODPUT.has(name)) {
    const isSteady = name === "goodput_share" && inEachRun.some(({ value }) => value >= MIN_STEADY_GOODPUT);
    return { family: "tail", alarmOnly: !isSteady };
  }
  const percentile = TAIL_LATENCY.exec(name)?.[1];
  if (percentile === undefined) return undefined;
  const isSteady = percentile === "90" && cases.every(hasEnoughRequests);
  return { family: "tail", alarmOnly: !isSteady };
}

function hasEnoughRequests(measured: Case): boolean {
  const completed = metricOf(measured, "completed");
  return completed === undefined || completed.runs.every((count) => count >= MIN_REQUESTS_FOR_P90);
}
