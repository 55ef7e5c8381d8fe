// Which metrics decide a comparison. Tails and goodput are known by name, so that they also decide in imported
// results and in results whose tool did not mark them.
import type { Case } from "../document.js";
import { countsFailures } from "./failures.js";
import { metricOf } from "./sides.js";

export interface Role {
  /** The metrics of a family share that family's part of the risk of a false alarm. */
  family: "main" | "tail";
  /** It is too noisy to be settled between equal runs, so it counts only when it shows a change. */
  alarmOnly: boolean;
}

const TAIL = /_p(90|99)_ms$/;
const GOODPUT = new Set(["goodput_share", "reported_goodput_per_s"]);
// This leaves 20 requests beyond the p90. With fewer, a few slow ones move it by tens of percent.
const MIN_REQUESTS_FOR_P90 = 200;
// When most requests miss the limits, a small change of speed moves goodput many times as much.
const MIN_STEADY_GOODPUT = 0.5;

/** The metrics that decide for these runs of one workload, in the order in which the runs list them. */
export function decidingMetrics(cases: readonly Case[]): Map<string, Role> {
  const names = new Set(cases.flatMap(({ metrics }) => Object.keys(metrics)));
  const roles = new Map<string, Role>();
  for (const name of names) {
    const role = roleOf(name, cases, names);
    if (role) roles.set(name, role);
  }
  return roles;
}

export function isGoodput(name: string): boolean {
  return name.includes("goodput");
}

function roleOf(name: string, cases: readonly Case[], names: ReadonlySet<string>): Role | undefined {
  const copies = cases.flatMap((each) => metricOf(each, name) ?? []);
  if (copies.some((metric) => metric.better === undefined || countsFailures(metric))) return undefined;

  // Replies that came whole have no TPOT, and at a fixed request rate their throughput shows nothing either.
  const replacesTpot = name === "e2e_p50_ms" && !names.has("tpot_p50_ms");
  if (replacesTpot || copies.some(({ primary }) => primary)) return { family: "main", alarmOnly: false };
  if (GOODPUT.has(name)) {
    const isSteady = name === "goodput_share" && copies.some(({ value }) => value >= MIN_STEADY_GOODPUT);
    return { family: "tail", alarmOnly: !isSteady };
  }
  const percentile = TAIL.exec(name)?.[1];
  if (percentile === undefined) return undefined;
  const isSteady = percentile === "90" && cases.every(hasEnoughRequests);
  return { family: "tail", alarmOnly: !isSteady };
}

function hasEnoughRequests(each: Case): boolean {
  const completed = metricOf(each, "completed");
  return completed === undefined || completed.runs.every((count) => count >= MIN_REQUESTS_FOR_P90);
}
