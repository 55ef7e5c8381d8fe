import { compareResults } from "@llmkit/results";
import { normalAt, streamKey, uniformAt } from "@llmkit/system";
import { documentWith } from "../../test/documents.js";
import type { Comparison } from "../interleave.js";
import { type Measure, percent, rowOf, type Trial, trialOf } from "./rules.js";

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
    const caught = rowOf(name, await trialsOn(machine, 1.1), "slower");
    rows.push(name in rough ? { ...caught, target: undefined } : caught);
  }
  return [...rows, compareAlarms(3), compareAlarms(5)];
}
