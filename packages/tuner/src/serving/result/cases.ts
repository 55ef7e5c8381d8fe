// The cases of a tune-serving result: the search as a whole, and each side of the confirmation.
import { paramsOf, sum } from "@llmkit/core";
import {
  buildCase,
  type Case,
  type Measurement,
  type MetricDefinition,
  type ServingConfirmation,
  totalMetric,
  typicalMetric,
} from "@llmkit/results";
import type { ServingJob } from "../job.js";
import { servingTunerOptions } from "../option-table.js";
import type { SavedServingTrial } from "../trial/trial.js";

/** A side's figures are means, as the gain's are. */
function meanMetric(unit: string, better: "higher" | "lower"): MetricDefinition {
  return { unit, better, overRepeats: "mean", overRanks: "none" };
}

const searchMetrics = {
  launches: totalMetric("launches"),
  flag_sets: typicalMetric("sets"),
  gain: typicalMetric("share"),
  gain_low: typicalMetric("share"),
  gain_high: typicalMetric("share"),
};

const sideMetrics = {
  max_request_rate: { ...meanMetric("requests/s", "higher"), primary: true },
  goodput_per_s: { ...meanMetric("requests/s", "higher"), primary: true },
  goodput_share: meanMetric("share", "higher"),
  requests_per_s: meanMetric("requests/s", "higher"),
  output_tokens_per_s: meanMetric("tokens/s", "higher"),
  ttft_p50_ms: meanMetric("ms", "lower"),
  ttft_p99_ms: meanMetric("ms", "lower"),
  tpot_p50_ms: meanMetric("ms", "lower"),
  tpot_p99_ms: meanMetric("ms", "lower"),
} satisfies Record<string, MetricDefinition>;

/** The confirmation's trials of each side. */
export type Sides = Record<"defaults" | "best", SavedServingTrial[]>;

export function servingCasesOf(
  { settings, space, limits }: ServingJob,
  trials: readonly SavedServingTrial[],
  sides: Sides,
  confirmation?: ServingConfirmation,
): Case[] {
  const { engine, model, seed, searchRate } = settings;
  const workload = trials.find(({ params }) => params)?.params;
  const params = { ...paramsOf(servingTunerOptions, { engine, model }), ...workload, ...limits };
  const source = trials.some(({ simulated }) => simulated) ? "simulated" : "measured";
  const { gain } = confirmation ?? {};
  const whole: Measurement = {
    startedAt: new Date(trials[0].startedAt),
    durationS: sum(trials.map(({ durationS }) => durationS)),
    complete: true,
    values: {
      launches: trials.length,
      flag_sets: space.size,
      gain: gain?.estimate,
      gain_low: gain?.low,
      gain_high: gain?.high,
    },
  };
  const cases = [
    buildCase({
      name: "tuning",
      source,
      params,
      settings: { seed },
      metrics: searchMetrics,
      measurements: [whole],
    }).case,
  ];

  for (const [side, own] of Object.entries(sides)) {
    if (own.length === 0) continue;
    const built = buildCase({
      name: side,
      source,
      params: { ...params, side },
      settings: { seed, flags: own[0].flags ?? undefined },
      metrics: sideMetrics,
      measurements: own.map((trial) => measurementOf(trial, searchRate)),
    });
    cases.push(built.case);
  }
  return cases;
}

function measurementOf(
  { startedAt, durationS, score, figures }: SavedServingTrial,
  isRateSearch = false,
): Measurement {
  const values: Record<keyof typeof sideMetrics, number | undefined> = {
    max_request_rate: isRateSearch ? score : undefined,
    goodput_per_s: figures?.goodputPerS,
    goodput_share: figures?.goodputShare,
    requests_per_s: figures?.requestsPerS,
    output_tokens_per_s: figures?.outputTokensPerS,
    ttft_p50_ms: figures?.ttftP50Ms,
    ttft_p99_ms: figures?.ttftP99Ms,
    tpot_p50_ms: figures?.tpotP50Ms,
    tpot_p99_ms: figures?.tpotP99Ms,
  };
  return { startedAt: new Date(startedAt), durationS, complete: true, values };
}
