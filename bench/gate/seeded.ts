import { normalAt, streamKey, uniformAt } from "@llmkit/core";
import { compareResults, gateOutcome } from "@llmkit/results";
import { documentWith } from "../../test/documents.js";
import type { Comparison } from "../interleave.js";
import { type Measure, outcomeShares, percent, rowOf, type Trial, trialOf } from "./rules.js";
import { type ServingModel, type Slowdown, servingModels, servingResult } from "./serving.js";

const TRIALS = 2000;
const NOISE = 0.05;

/** What a machine adds to the log of each run's time, beside the noise. */
type Machine = (key: number) => (run: number) => number;

const drifting: Machine = (key) => {
  let walk = 0;
  return (run) => {
    walk += 0.01 * normalAt(streamKey(key, 1), run);
    return walk + 0.005 * run;
  };
};
const machines: Record<string, Machine> = {
  steady: () => () => 0,
  drifting,
};
// These add noise beyond the 5% that the target for catching allows.
const rough: Record<string, Machine> = {
  "drifting, second run 5% faster": (key) => {
    const drift = drifting(key);
    return (run) => drift(run) - 0.05 * (run % 2);
  },
  "drifting, 1 run in 20 stalls by 50%": (key) => {
    const drift = drifting(key);
    return (run) => drift(run) + (uniformAt(streamKey(key, 2), run) < 0.05 ? Math.log(1.5) : 0);
  },
};

function measureOn(machine: Machine, seed: number, slowdown: number): Measure {
  const offset = machine(seed);
  let runs = 0;
  return async (side) => {
    const run = runs++;
    const time = Math.exp(offset(run) + NOISE * normalAt(streamKey(seed, 0), run));
    return documentWith({ time_ms: [side === "new" ? time * slowdown : time] });
  };
}

async function trialsOn(machine: Machine, slowdown: number): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (let seed = 1; seed <= TRIALS; seed++)
    trials.push(await trialOf(measureOn(machine, seed, slowdown), seed, "time_ms"));
  return trials;
}

/** Thirty metrics, none of which changed. */
function compareAlarms(repeats: number): Comparison {
  let alarms = 0;
  for (let seed = 1; seed <= TRIALS; seed++) {
    const [base, next] = [0, 1].map((side) => {
      const runsOf = (metric: number): number[] =>
        Array.from({ length: repeats }, (_, at) =>
          Math.exp(NOISE * normalAt(streamKey(seed, side, metric), at)),
        );
      return documentWith(
        Object.fromEntries(Array.from({ length: 30 }, (_, metric) => [`m${metric}`, runsOf(metric)])),
      );
    });
    const { metrics } = compareResults(base, next).comparison.cases[0];
    if (metrics.some(({ verdict }) => verdict === "worse" || verdict === "better")) alarms++;
  }
  return {
    name: `compare, 30 metrics, ${repeats} repeats: false alarms in ${TRIALS}`,
    figures: percent(alarms / TRIALS),
    ratios: [1 - alarms / TRIALS],
    target: 0.95,
  };
}

export async function studyGate(): Promise<Comparison[]> {
  const rows: Comparison[] = [];
  for (const [name, machine] of Object.entries({ ...machines, ...rough })) {
    rows.push(rowOf(name, await trialsOn(machine, 1), "equal"));
    const caught = rowOf(`${name}, 10% slower`, await trialsOn(machine, 1.1), "slower");
    rows.push(name in rough ? { ...caught, target: undefined } : caught);
  }
  return [...rows, compareAlarms(3), compareAlarms(5)];
}

const SERVING_TRIALS = 500;

const slowdowns: Record<string, Slowdown> = {
  "all 10% slower": () => 1.1,
  "only the median TTFT 10% slower": (metric) => (metric === "ttft_p50_ms" ? 1.1 : 1),
};
const doubledTail: Slowdown = (metric) => (metric === "ttft_p99_ms" ? 2 : 1);

async function servingTrials(model: ServingModel, slowdown?: Slowdown): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (let seed = 1; seed <= SERVING_TRIALS; seed++) {
    let runs = 0;
    const measure: Measure = async (side) =>
      servingResult(model, streamKey(seed, runs++), 1, side === "new" ? slowdown : undefined);
    trials.push(await trialOf(measure, seed, "ttft_p50_ms"));
  }
  return trials;
}

function compareExits(name: string, model: ServingModel, repeats: number, factor: number): Comparison {
  const outcomes = Array.from({ length: SERVING_TRIALS }, (_, seed) => {
    const base = servingResult(model, streamKey(seed, 0), repeats);
    const next = servingResult(model, streamKey(seed, 1), repeats, (metric) =>
      metric === "ttft_p50_ms" ? factor : 1,
    );
    return gateOutcome(compareResults(base, next).comparison);
  });
  const { text, passed } = outcomeShares(outcomes);
  const truth = factor === 1 ? "equal" : "only the median TTFT 25% slower";
  return {
    name: `compare, ${name}, ${repeats} repeats, ${truth}`,
    figures: text,
    ratios: [factor === 1 ? passed : 1 - passed],
  };
}

/** The gate with all of bench-serving's deciding metrics. */
export async function studyServingGate(): Promise<Comparison[]> {
  const rows: Comparison[] = [];
  for (const [name, model] of Object.entries(servingModels)) {
    rows.push(rowOf(name, await servingTrials(model), "equal"));
    for (const [what, slowdown] of Object.entries(slowdowns))
      rows.push(rowOf(`${name}, ${what}`, await servingTrials(model, slowdown), "slower"));
    const tailRow = rowOf(
      `${name}, only the p99 TTFT doubled`,
      await servingTrials(model, doubledTail),
      "slower",
    );
    rows.push({ ...tailRow, target: undefined });
    for (const repeats of [3, 5, 10])
      rows.push(compareExits(name, model, repeats, 1), compareExits(name, model, repeats, 1.25));
  }
  return rows;
}
