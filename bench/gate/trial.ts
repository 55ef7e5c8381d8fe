// One trial of the gate: `ab` judges two sides, and simpler rules that a CI script might use judge the same runs.
import { runAb } from "@llmkit/ab";
import { type Comparison, type GateOutcome, gateOutcome, type ResultDocument } from "@llmkit/results";
import { differenceOfMeans, type Interval, meanInterval, summarize } from "@llmkit/stats";
import { firstSideOf, otherSide } from "../../packages/ab/src/pairs.js";
import type { Side } from "../../packages/ab/src/types.js";

export type Measure = (side: Side) => Promise<ResultDocument>;

// The simpler rules get what `ab` has by default.
const PAIRS = 20;
const TOLERANCE = 0.05;

/** What a rule says of the new side. */
export type Alarm = "slower" | "faster" | "none";

export interface GateTrial {
  /** By the name of the rule. */
  alarms: Record<string, Alarm>;
  /** How many pairs `ab` ran. */
  pairs: number;
  /** Whether `ab` called the two sides the same. */
  isSame: boolean;
  /** What decides the exit code of `ab`. */
  outcome: GateOutcome;
  documents: Record<Side, ResultDocument[]>;
  /** For each pair, the log of the new side's time over the base's. */
  logRatios: number[];
}

/** Runs `count` trials, with the seeds from 1 up. The simpler rules judge only `timeMetric`. */
export async function runTrials(
  count: number,
  timeMetric: string,
  measureFor: (seed: number) => Measure,
): Promise<GateTrial[]> {
  const trials: GateTrial[] = [];
  for (let seed = 1; seed <= count; seed++) trials.push(await runTrial(measureFor(seed), seed, timeMetric));
  return trials;
}

async function runTrial(measure: Measure, seed: number, timeMetric: string): Promise<GateTrial> {
  const documents: GateTrial["documents"] = { base: [], new: [] };
  const run = async (side: Side, pair: number): Promise<ResultDocument> => {
    const document = await measure(side);
    const isWarmup = pair === 0;
    if (!isWarmup) documents[side].push(document);
    return document;
  };
  const { comparison, ab, error } = await runAb({
    base: ({ pair }) => run("base", pair),
    new: ({ pair }) => run("new", pair),
    seed,
  });
  if (error || !comparison) throw new Error(error?.message);

  // `ab` may have stopped early, and the simpler rules need all of the pairs.
  for (let pair = ab.pairs.length + 1; pair <= PAIRS; pair++) {
    const first = firstSideOf(seed, pair);
    await run(first, pair);
    await run(otherSide(first), pair);
  }

  const logTimeOf = ({ cases }: ResultDocument): number => Math.log(cases[0].metrics[timeMetric].value);
  const baseTimes = documents.base.map(logTimeOf);
  const newTimes = documents.new.map(logTimeOf);
  const logRatios = newTimes.map((time, pair) => time - baseTimes[pair]);
  return {
    alarms: {
      ab: alarmOfComparison(comparison),
      "threshold, 1 pair": alarmByThreshold(logRatios[0]),
      [`threshold, ${PAIRS}`]: alarmByThreshold(summarize(logRatios).mean),
      [`t-test, ${PAIRS}`]: alarmByInterval(differenceOfMeans(baseTimes, newTimes).interval()),
      "paired t-test at every pair": alarmByRepeatedTests(logRatios),
    },
    pairs: ab.pairs.length,
    isSame: comparison.verdict === "same",
    outcome: gateOutcome(comparison),
    documents,
    logRatios,
  };
}

function alarmOfComparison({ verdict, cases }: Comparison): Alarm {
  if (verdict === "worse") return "slower";
  const isFaster = cases[0].metrics.some((metric) => metric.primary && metric.verdict === "better");
  return isFaster ? "faster" : "none";
}

function alarmByThreshold(logRatio: number): Alarm {
  const change = Math.expm1(logRatio);
  if (change > TOLERANCE) return "slower";
  return change < -TOLERANCE ? "faster" : "none";
}

function alarmByInterval({ low, high }: Interval): Alarm {
  if (low > 0) return "slower";
  return high < 0 ? "faster" : "none";
}

/** Looks at an ordinary interval after every pair, which is the mistake that an anytime-valid interval avoids. */
function alarmByRepeatedTests(logRatios: readonly number[]): Alarm {
  for (let pairs = 2; pairs <= logRatios.length; pairs++) {
    const alarm = alarmByInterval(meanInterval(logRatios.slice(0, pairs)));
    if (alarm !== "none") return alarm;
  }
  return "none";
}
