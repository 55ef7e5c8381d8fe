// Runs the real search of tune-serving on a scenario, with noise on each launch, and scores its answer by the truth.
import { maxOf, normalAt, streamKey, uniformAt } from "@llmkit/core";
import { servingTunerOptions } from "../src/serving/option-table.js";
import { type Conclusion, conclude } from "../src/serving/search/conclude.js";
import { looksFor } from "../src/serving/search/confirm.js";
import { findingsOf } from "../src/serving/search/judge.js";
import { type FlagSearch, type LaunchRequest, searchFlags } from "../src/serving/search/search.js";
import { type LoadReading, measureLoads, SHORT_LOAD_SHARE } from "../src/serving/trial/measure.js";
import type { SearchTrial } from "../src/serving/trial/trial.js";
import type { Scenario } from "./scenarios.js";

/** The standard deviation of a launch's score, as a share of it. */
export const NOISE = 0.03;
/** An answer counts as right within this share of the best true score. */
export const TOLERANCE = 0.03;

export interface PaperSearch extends Conclusion {
  trials: SearchTrial[];
  stoppedBy: string;
}

/** Each launch takes one second of `timeLeftMs`. `trials` may hold those of an earlier run, and grows. */
export async function searchOnPaper(
  scenario: Scenario,
  seed: number,
  { maxLaunches, maxTimeMs = Infinity, trials = [], noise = NOISE }: PaperOptions = {},
): Promise<PaperSearch> {
  const resumed = trials.length;
  const search: FlagSearch = {
    space: scenario.space,
    seed,
    looks: looksFor({ maxPairs: servingTunerOptions.maxPairs.default, maxLaunches }),
    maxLaunches,
    timeLeftMs: () => maxTimeMs - 1000 * (trials.length - resumed),
    trials: () => trials,
    async launch(request) {
      const number = trials.length + 1;
      const { set, phase, pair } = request;
      const errorAt = (index: number): number => noise * normalAt(streamKey(seed, 1, number), index);
      trials.push({
        number,
        set,
        phase,
        pair,
        durationS: 1,
        ...(await measureOnPaper(scenario, request, errorAt)),
      });
    },
  };
  const stoppedBy = await searchFlags(search);
  return { ...conclude(scenario.space, findingsOf(trials), search.looks), trials, stoppedBy };
}

interface PaperOptions {
  maxLaunches?: number;
  maxTimeMs?: number;
  trials?: SearchTrial[];
  noise?: number;
}

async function measureOnPaper(
  scenario: Scenario,
  { set, rival }: LaunchRequest,
  errorAt: (index: number) => number,
): Promise<Pick<SearchTrial, "outcome" | "score">> {
  if (!scenario.read(set, "short")) return { outcome: "gpu-oom" };
  const measured = await measureLoads({
    limits: scenario.limits,
    rival,
    isFlawed: () => false,
    async runLoad(length) {
      const reading = scenario.read(set, length) as LoadReading;
      // A short load has fewer requests, and so more noise.
      const factor = 1 + (length === "short" ? errorAt(0) / Math.sqrt(SHORT_LOAD_SHARE) : errorAt(1));
      const figures = reading.figures && {
        ...reading.figures,
        requestsPerS: factor * (reading.figures.requestsPerS ?? 0),
      };
      return { ...reading, score: factor * reading.score, figures };
    },
  });
  return { ...measured, outcome: measured.failure?.outcome ?? "passed" };
}

export function trueScore(scenario: Scenario, set: number | null): number {
  return scenario.read(set, "full")?.score ?? 0;
}

export function isNearBest(scenario: Scenario, set: number | null): boolean {
  const best = maxOf(scenario.space.positions.map((_, each) => trueScore(scenario, each)));
  return trueScore(scenario, set) >= (1 - TOLERANCE) * best;
}

/** The set that a search answers with. Null is the defaults. */
export function answerOf({ verdict, best }: Conclusion): number | null {
  return verdict === "better" || verdict === "defaults-failed" ? (best ?? null) : null;
}

/** Launches this many sets once each, in a random order, and crowns the highest score. With all sets it is the grid. */
export function crownOfSample(scenario: Scenario, seed: number, launches: number): number {
  const sample = scenario.space.positions
    .map((_, set) => ({ set, order: uniformAt(streamKey(seed, 2), set) }))
    .sort((a, b) => a.order - b.order)
    .slice(0, launches);
  const scores = sample.map(
    ({ set }) => trueScore(scenario, set) * (1 + NOISE * normalAt(streamKey(seed, 3), set)),
  );
  return sample[scores.indexOf(maxOf(scores))].set;
}
