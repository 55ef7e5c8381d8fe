// Picks the case that a result leads with: the best of those that have no failures and meet their latency limits.
import { groupBy } from "@llmkit/core";
import type { Case, RateSearchMetricName, ResultDocument } from "@llmkit/results";
import { greatest } from "d3-array";
import { flawOf, isRate, mainMetricNames, mainMetrics, type NamedMetric } from "./cases.js";
import { goodputShare, limitVerdict } from "./limits.js";
import { getOwn } from "./lists.js";
import { SUBJECT_FACTS, setupKey, setupOf } from "./setup.js";

export interface CaseRanking {
  /** The metric that ranks the cases. */
  by: NamedMetric;
  /** The cases without failures that are alike enough to be ranked. */
  ranked: Case[];
  /** The best of them, whatever the limits. */
  best: Case;
  /** Absent where no case can be held to limits. */
  limits?: {
    /** The cases that meet them. */
    met: Case[];
    /** The best of those. If there are none, the case in which the largest share of requests met them. */
    leader: Case;
  };
}

/** Gives undefined unless at least two cases can be ranked. */
export function rankCases(document: ResultDocument): CaseRanking | undefined {
  const ranked = largestComparableGroup(document.cases.filter((each) => !flawOf(each)));
  if (ranked.length < 2) return undefined;
  const metrics = mainMetrics(ranked[0]);
  const by = metrics.find(isRate) ?? metrics.find(({ metric }) => metric.better);
  if (!by?.name) return undefined;

  const sign = by.metric.better === "higher" ? 1 : -1;
  const bestOf = (cases: Case[]): Case | undefined =>
    greatest(cases, (each) => sign * (getOwn(each.metrics, by.name)?.value ?? NaN));
  const judged = ranked.filter((each) => limitVerdict(each, document));
  const met = judged.filter((each) => limitVerdict(each, document)?.isMet);
  const leader = bestOf(met) ?? greatest(judged, goodputShare);
  return { by, ranked, best: bestOf(ranked) as Case, limits: leader && { met, leader } };
}

/** The case that the table and the charts of a sweep point out. In a search, it has the highest rate that held. */
export function bestWithinLimits(document: ResultDocument): Case | undefined {
  // A tuning has an answer of its own, which a ranking of its cases could contradict.
  if ("tuning" in document) return undefined;
  const search = rateSearchCase(document);
  if (search) {
    const maxRate = getOwn(search.metrics, "max_request_rate" satisfies RateSearchMetricName)?.value;
    return maxRate === undefined
      ? undefined
      : document.cases.find(({ params }) => params.requestRate === maxRate);
  }
  const { limits } = rankCases(document) ?? {};
  return limits?.met.length ? limits.leader : undefined;
}

/** The case that holds the answer of bench-serving's search for the highest request rate. */
export function rateSearchCase({ cases }: ResultDocument): Case | undefined {
  return cases.find(({ params }) => Object.hasOwn(params, "search"));
}

/** Only like cases are ranked: an estimate is not set against a measurement, nor one model against another. */
function largestComparableGroup(cases: Case[]): Case[] {
  const groups = groupBy(cases, (each) => [
    each.source,
    setupKey(setupOf(each), SUBJECT_FACTS),
    mainMetricNames(each),
  ]);
  return greatest(groups, ({ length }) => length) ?? [];
}
