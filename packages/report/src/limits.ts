// Whether a case of an LLM server's benchmark met its latency limits. The rule is that of `--search-rate`: in every
// repeat, the p99 of TTFT and of TPOT are within their limits, and the queue does not grow.
import { isObject } from "@llmkit/core";
import type { Case, RateSearchParams, ResultDocument, ServingMetricName } from "@llmkit/results";
import { max } from "d3-array";
import { flawOf } from "./cases.js";
import { formatFigure } from "./format.js";
import { getOwn } from "./lists.js";

const LIMIT_PERCENTILE = 99;
/**
 * If both p99s are within their limits, at least this share of the requests is within both. The goodput is lower only
 * where requests waited for a free slot before they were sent, which counts against the TTFT limit.
 */
const MIN_GOODPUT_SHARE = 0.98;

export type Limits = Pick<RateSearchParams, "ttftMs" | "tpotMs">;

export interface LimitVerdict {
  isMet: boolean;
  /** What missed, such as "TTFT". It may be empty where a search has judged the case. */
  missed: string[];
}

export function limitsOf({ settings: { limits } }: Case): Limits | undefined {
  if (!isObject(limits)) return undefined;
  const { ttftMs, tpotMs } = limits;
  return typeof ttftMs === "number" && typeof tpotMs === "number" ? { ttftMs, tpotMs } : undefined;
}

/** Gives undefined for a case that has no limits, is flawed, or has no token times to hold to them. */
export function limitVerdict(
  each: Case,
  { warnings }: Pick<ResultDocument, "warnings">,
): LimitVerdict | undefined {
  const limits = limitsOf(each);
  const share = goodputShare(each);
  if (!limits || share === undefined || flawOf(each)) return undefined;
  const missed: string[] = [];
  if (worstOf(each, "ttft_p99_ms") > limits.ttftMs) missed.push("TTFT");
  if (worstOf(each, "tpot_p99_ms") > limits.tpotMs) missed.push("TPOT");
  if (missed.length === 0 && share < MIN_GOODPUT_SHARE) missed.push("goodput");
  if (warnings.some((warning) => warning.code === "queue-growing" && warning.case === each.name)) {
    missed.push("a steady queue");
  }
  // A search has its own percentile, so its verdict stands.
  const { limitsMet } = each.settings;
  const isMet = typeof limitsMet === "boolean" ? limitsMet : missed.length === 0;
  return { isMet, missed: isMet ? [] : missed };
}

/** The limit to draw on a plot of this metric. The cases must agree on it. */
export function limitLine(
  metricName: string,
  cases: readonly Case[],
): { y: number; label: string } | undefined {
  const latency = /^(ttft|tpot)_p\d+_ms$/.exec(metricName)?.[1];
  if (!latency) return undefined;
  const values = new Set(cases.map((each) => limitsOf(each)?.[latency === "ttft" ? "ttftMs" : "tpotMs"]));
  const [limitMs] = values;
  return values.size === 1 && limitMs !== undefined ? limitAt(limitMs) : undefined;
}

export function limitAt(limitMs: number): { y: number; label: string } {
  return { y: limitMs, label: `limit ${formatFigure(limitMs)} ms` };
}

/** Such as "TTFT within 1,000 ms and TPOT within 40 ms". */
export function limitsText({ ttftMs, tpotMs }: Limits): string {
  return `TTFT within ${formatFigure(ttftMs)} ms and TPOT within ${formatFigure(tpotMs)} ms`;
}

export function limitRuleText(limits: Limits): string {
  return `At p${LIMIT_PERCENTILE}, ${limitsText(limits)}`;
}

/** The share of the requests that met both limits. */
export function goodputShare({ metrics }: Case): number | undefined {
  return getOwn(metrics, "goodput_share" satisfies ServingMetricName)?.value;
}

/** A reply of one token has no TPOT, and so cannot miss that limit. */
function worstOf({ metrics }: Case, name: ServingMetricName): number {
  return max(getOwn(metrics, name)?.runs ?? []) ?? 0;
}
