// The gate's false alarms and catches on simulated machines, whose noise is drawn from fixed seeds.
import { normalAt, streamKey, uniformAt } from "@llmkit/core";
import { compareResults, gateOutcome, type ResultDocument } from "@llmkit/results";
import { documentWith } from "../../test/documents.js";
import type { Comparison } from "../interleave.js";
import { caughtRow, falseAlarmRow, formatPercent, outcomeShares, PASS_TARGET } from "./rows.js";
import { noSlowdown, type ServingModel, type Slowdown, servingModels, servingResult } from "./serving.js";
import { type GateTrial, runTrials } from "./trial.js";

const TRIALS = 2000;
const SERVING_TRIALS = 500;
const UNCHANGED_METRICS = 30;

// These are in units of the log of a run's time, so 0.05 is about 5%.
const NOISE = 0.05;
const RANDOM_WALK_STEP = 0.01;
const TREND_PER_RUN = 0.005;
const SECOND_RUN_GAIN = 0.05;
const STALL = Math.log(1.5);

const STALL_CHANCE = 1 / 20;

/** Gives what the machine adds to the log of each run's time, beside the noise. It is asked for the runs in order. */
type MachineEffect = (run: number) => number;

interface SimulatedMachine {
  name: string;
  effectFor(seed: number): MachineEffect;
  /** The machine adds noise beyond the 5% at which the gate must catch a slowdown, so that row has no target. */
  isRough?: boolean;
}

function driftFor(seed: number): MachineEffect {
  let walk = 0;
  return (run) => {
    walk += RANDOM_WALK_STEP * normalAt(streamKey(seed, 1), run);
    return walk + TREND_PER_RUN * run;
  };
}

const machines: SimulatedMachine[] = [
  { name: "steady", effectFor: () => () => 0 },
  { name: "drifting", effectFor: driftFor },
  {
    name: "drifting, second run 5% faster",
    isRough: true,
    effectFor(seed) {
      const drift = driftFor(seed);
      return (run) => drift(run) - SECOND_RUN_GAIN * (run % 2);
    },
  },
  {
    name: "drifting, 1 run in 20 stalls by 50%",
    isRough: true,
    effectFor(seed) {
      const drift = driftFor(seed);
      return (run) => {
        const stalls = uniformAt(streamKey(seed, 2), run) < STALL_CHANCE;
        return drift(run) + (stalls ? STALL : 0);
      };
    },
  },
];

/** The gate on one metric. */
export async function studyGate(): Promise<Comparison[]> {
  const rows: Comparison[] = [];
  for (const machine of machines) {
    rows.push(falseAlarmRow(machine.name, await trialsOn(machine, 1)));
    const caught = caughtRow(`${machine.name}, 10% slower`, await trialsOn(machine, 1.1));
    rows.push(machine.isRough ? { ...caught, target: undefined } : caught);
  }
  return [...rows, manyMetricsRow(3), manyMetricsRow(5)];
}

function trialsOn(machine: SimulatedMachine, slowdown: number): Promise<GateTrial[]> {
  return runTrials(TRIALS, "time_ms", (seed) => {
    const effect = machine.effectFor(seed);
    let runs = 0;
    return async (side) => {
      const run = runs++;
      const time = Math.exp(effect(run) + NOISE * normalAt(streamKey(seed, 0), run));
      return documentWith({ time_ms: [side === "new" ? time * slowdown : time] });
    };
  });
}

/** How often `compare` raises any alarm over many metrics, none of which changed. */
function manyMetricsRow(repeats: number): Comparison {
  let alarms = 0;
  for (let seed = 1; seed <= TRIALS; seed++) {
    const { comparison } = compareResults(noiseResult(seed, 0, repeats), noiseResult(seed, 1, repeats));
    const { metrics } = comparison.cases[0];
    if (metrics.some(({ verdict }) => verdict === "worse" || verdict === "better")) alarms++;
  }
  return {
    name: `compare, ${UNCHANGED_METRICS} metrics, ${repeats} repeats: false alarms in ${TRIALS}`,
    figures: formatPercent(alarms / TRIALS),
    ratios: [1 - alarms / TRIALS],
    target: PASS_TARGET,
  };
}

function noiseResult(seed: number, side: number, repeats: number): ResultDocument {
  const runs: Record<string, number[]> = {};
  for (let metric = 0; metric < UNCHANGED_METRICS; metric++) {
    const key = streamKey(seed, side, metric);
    runs[`m${metric}`] = Array.from({ length: repeats }, (_, repeat) =>
      Math.exp(NOISE * normalAt(key, repeat)),
    );
  }
  return documentWith(runs);
}

function slowdownOfOne(slowMetric: string, factor: number): Slowdown {
  return (metric) => (metric === slowMetric ? factor : 1);
}

const slowdownsToCatch: Record<string, Slowdown> = {
  "all 10% slower": () => 1.1,
  "only the median TTFT 10% slower": slowdownOfOne("ttft_p50_ms", 1.1),
};

/** The gate with all of bench-serving's deciding metrics. */
export async function studyServingGate(): Promise<Comparison[]> {
  const rows: Comparison[] = [];
  for (const [name, model] of Object.entries(servingModels)) {
    rows.push(falseAlarmRow(name, await servingTrials(model, noSlowdown)));
    for (const [description, slowdown] of Object.entries(slowdownsToCatch)) {
      rows.push(caughtRow(`${name}, ${description}`, await servingTrials(model, slowdown)));
    }
    // A p99 is alarm-only, so the gate makes no promise to catch this.
    const tailTrials = await servingTrials(model, slowdownOfOne("ttft_p99_ms", 2));
    rows.push({ ...caughtRow(`${name}, only the p99 TTFT doubled`, tailTrials), target: undefined });

    for (const repeats of [3, 5, 10]) {
      const prefix = `compare, ${name}, ${repeats} repeats`;
      const equal = compareOutcomes(model, repeats, noSlowdown);
      const slower = compareOutcomes(model, repeats, slowdownOfOne("ttft_p50_ms", 1.25));
      rows.push(
        { name: `${prefix}, equal`, figures: equal.text, ratios: [equal.passed] },
        {
          name: `${prefix}, only the median TTFT 25% slower`,
          figures: slower.text,
          ratios: [1 - slower.passed],
        },
      );
    }
  }
  return rows;
}

function servingTrials(model: ServingModel, slowdown: Slowdown): Promise<GateTrial[]> {
  return runTrials(SERVING_TRIALS, "ttft_p50_ms", (seed) => {
    let runs = 0;
    return async (side) =>
      servingResult(model, streamKey(seed, runs++), 1, side === "new" ? slowdown : noSlowdown);
  });
}

function compareOutcomes(
  model: ServingModel,
  repeats: number,
  slowdown: Slowdown,
): ReturnType<typeof outcomeShares> {
  const outcomes = Array.from({ length: SERVING_TRIALS }, (_, seed) => {
    const base = servingResult(model, streamKey(seed, 0), repeats, noSlowdown);
    const next = servingResult(model, streamKey(seed, 1), repeats, slowdown);
    return gateOutcome(compareResults(base, next).comparison);
  });
  return outcomeShares(outcomes);
}
