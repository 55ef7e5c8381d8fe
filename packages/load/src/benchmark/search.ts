// Finds the highest request rate at which a server meets the limits on TTFT and TPOT.
//
// Each trial is an ordinary case at one rate. The search doubles the rate while trials pass, or halves it while they
// fail, until it has one of each. It then bisects between the two, on a logarithmic scale, to within 5%.
import {
  buildCase,
  type Case,
  type RateSearchMetricName,
  type RateSearchParams,
  rateSearchMetrics,
  type Warning,
} from "@llmkit/results";
import { LoadError } from "../error.js";
import type { Tally } from "../metrics/tally.js";
import { MAX_REQUEST_RATE, MAX_SEARCH_TRIALS } from "../option-table.js";
import type { CaseWithWarnings } from "./case-result.js";
import type { ServingSettings } from "./options.js";
import { caseName, DEFAULT_SEARCH_START, type ServingCase } from "./plan.js";
import type { CaseOutcome } from "./run-case.js";

const CASE_NAME = "search";
/** The search ends once the lowest failing rate is within this factor of the highest passing one. */
const MAX_BRACKET_RATIO = 1.05;
/** Limits that still fail after this many halvings would fail on an idle server. */
const MAX_HALVINGS = 4;
/** A rate is rounded, since it is in its case's name. */
const RATE_DIGITS = 4;

/** `client-bound` is a miss for which the client, and not the server, may be to blame. */
export type TrialVerdict = "met" | "missed" | "client-bound";

export interface RateBracket {
  /** The highest rate that met the limits. */
  met?: number;
  /** The lowest rate that did not. */
  missed?: number;
  trials: number;
  /** Whether the client was the limit at `missed`. */
  clientBound: boolean;
}

/** `measure` runs one case and adds it to the document. Returns the case that holds the answer. */
export async function searchRate(
  settings: ServingSettings,
  start: ServingCase,
  measure: (planned: ServingCase) => Promise<CaseOutcome>,
): Promise<CaseWithWarnings> {
  const startedAt = new Date();
  const trialCases: Case[] = [];
  const bracket = await bracketRate(start.requestRate ?? DEFAULT_SEARCH_START, async (requestRate) => {
    const values = { ...start, requestRate };
    const outcome = await measure({ ...values, name: caseName(values) });
    trialCases.push(outcome.case);
    return judgeTrial(outcome, settings);
  });

  const lastTrial = trialCases[trialCases.length - 1];
  const { requestRate: _rate, ...params } = lastTrial.params;
  const { limitsMet: _met, ...caseSettings } = lastTrial.settings;
  const search = {
    ttftMs: settings.ttftMs,
    tpotMs: settings.tpotMs,
    percentile: settings.searchPercentile,
  } satisfies RateSearchParams;
  const values: Record<RateSearchMetricName, number | undefined> = {
    max_request_rate: bracket.met,
    lowest_failing_rate: bracket.missed,
    trials: bracket.trials,
  };
  const durationS = Math.max(0, Date.now() - startedAt.getTime()) / 1000;
  const built = buildCase({
    name: CASE_NAME,
    source: lastTrial.source,
    params: { ...params, search },
    settings: caseSettings,
    metrics: rateSearchMetrics,
    measurements: [{ startedAt, durationS, complete: true, values }],
  });
  return { case: built.case, warnings: searchWarnings(bracket) };
}

export async function bracketRate(
  start: number,
  runTrial: (rate: number) => Promise<TrialVerdict>,
): Promise<RateBracket> {
  const minRate = start / 2 ** MAX_HALVINGS;
  const bracket: RateBracket = { trials: 0, clientBound: false };
  let rate = start;
  while (bracket.trials < MAX_SEARCH_TRIALS && rate >= minRate && rate <= MAX_REQUEST_RATE) {
    const verdict = await runTrial(rate);
    bracket.trials++;
    if (verdict === "met") {
      bracket.met = rate;
    } else {
      bracket.missed = rate;
      bracket.clientBound = verdict === "client-bound";
    }

    const { met, missed } = bracket;
    if (met === undefined) rate /= 2;
    else if (missed === undefined) rate *= 2;
    else if (missed / met <= MAX_BRACKET_RATIO) break;
    else rate = Number(Math.sqrt(met * missed).toPrecision(RATE_DIGITS));
  }
  return bracket;
}

/** Also notes in the trial's settings whether it met the limits, where that can be told. */
function judgeTrial(outcome: CaseOutcome, settings: ServingSettings): TrialVerdict {
  const limitsMet = outcome.repeats.every(({ tally }) => meetsLimits(tally, settings));
  const isClientBound = outcome.warnings.some(({ code }) => code === "client-bound");
  if (limitsMet && outcome.repeats.some(({ tally }) => tally.hidesTpotLimit)) {
    // A client that falls behind reads its replies in bursts too.
    if (isClientBound) return "client-bound";
    const problem = "the replies are buffered, so the search cannot tell whether they meet the TPOT limit";
    throw new LoadError("buffered", `${problem}; measure the server without its proxy`);
  }
  outcome.case.settings.limitsMet = limitsMet;
  if (limitsMet) return "met";
  return isClientBound ? "client-bound" : "missed";
}

function meetsLimits(tally: Tally, { ttftMs, tpotMs, searchPercentile }: ServingSettings): boolean {
  if (tally.totals.failed > 0 || tally.queueGrows) return false;
  const { ttft_ms, tpot_ms, send_delay_ms } = tally.distributions;
  // A user waits for a free slot too, so that wait counts against the TTFT limit.
  const sendDelayMs = send_delay_ms.percentile(searchPercentile) ?? 0;
  const waitMs = (ttft_ms.percentile(searchPercentile) ?? Infinity) + sendDelayMs;
  return waitMs <= ttftMs && (tpot_ms.percentile(searchPercentile) ?? 0) <= tpotMs;
}

function searchWarnings({ met, missed, clientBound }: RateBracket): Warning[] {
  const warnings: Warning[] = [];
  if (met === undefined) {
    const message = `no rate down to ${missed} requests/s met the limits`;
    warnings.push({ code: "limits-unmet", severity: "failure", message, case: CASE_NAME });
  }
  if (missed === undefined) {
    const message = `every rate up to ${met} requests/s met the limits`;
    warnings.push({ code: "search-open", severity: "inconclusive", message, case: CASE_NAME });
  }
  if (clientBound) {
    const message = `the client was the limit at ${missed} requests/s, so the server may do more`;
    warnings.push({ code: "client-bound", severity: "inconclusive", message, case: CASE_NAME });
  }
  return warnings;
}
