import { runAb } from "@llmkit/ab";
import type { ResultDocument } from "@llmkit/results";
import { differenceOfMeans, meanInterval, summarize } from "@llmkit/stats";
import { firstOf } from "../../packages/ab/src/pairs.js";
import { type Comparison, median } from "../interleave.js";

export type Side = "base" | "new";
export type Measure = (side: Side) => Promise<ResultDocument>;

const PAIRS = 20;
const TOLERANCE = 0.05;

/** 1 for slower, -1 for faster, 0 for no alarm. */
type Call = number;

export interface Trial {
  calls: Record<string, Call>;
  /** Those that `ab` ran. */
  pairs: number;
  /** Whether `ab` called the two sides the same. */
  same: boolean;
  documents: Record<Side, ResultDocument[]>;
  logRatios: number[];
}

const threshold = (logRatio: number): Call =>
  Math.abs(Math.expm1(logRatio)) > TOLERANCE ? Math.sign(logRatio) : 0;
const excludes = ({ low, high }: { low: number; high: number }): Call => (low > 0 ? 1 : high < 0 ? -1 : 0);

/** Runs `ab`, then the pairs that it saved itself, so that the fixed rules get all 20. They judge `timeMetric`. */
export async function trialOf(measure: Measure, seed: number, timeMetric: string): Promise<Trial> {
  const documents: Trial["documents"] = { base: [], new: [] };
  const run = async (side: Side, pair: number): Promise<ResultDocument> => {
    const document = await measure(side);
    if (pair > 0) documents[side].push(document);
    return document;
  };
  const { comparison, ab, error } = await runAb({
    base: ({ pair }) => run("base", pair),
    new: ({ pair }) => run("new", pair),
    seed,
  });
  if (error || !comparison) throw new Error(error?.message);
  for (let pair = ab.pairs.length + 1; pair <= PAIRS; pair++) {
    const first = firstOf(seed, pair);
    await run(first, pair);
    await run(first === "base" ? "new" : "base", pair);
  }

  const [base, next] = [documents.base, documents.new].map((side) =>
    side.map(({ cases }) => Math.log(cases[0].metrics[timeMetric].value)),
  );
  const logRatios = next.map((value, at) => value - base[at]);
  const looks = logRatios.slice(1).map((_, at) => excludes(meanInterval(logRatios.slice(0, at + 2))));
  const verdicts = comparison.cases[0].metrics.filter(({ primary }) => primary).map(({ verdict }) => verdict);
  const calls = {
    ab: verdicts.includes("worse") ? 1 : verdicts.includes("better") ? -1 : 0,
    "threshold, 1 pair": threshold(logRatios[0]),
    "threshold, 20": threshold(summarize(logRatios).mean),
    "t-test, 20": excludes(differenceOfMeans(base, next).interval()),
    "paired t-test at every pair": looks.find((call) => call !== 0) ?? 0,
  };
  return { calls, pairs: ab.pairs.length, same: comparison.verdict === "same", documents, logRatios };
}

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

/** Between equal commands, an alarm in either direction is false. */
export function rowOf(name: string, trials: Trial[], truth: "equal" | "slower"): Comparison {
  const shareOf = (rule: string): number =>
    trials.filter(({ calls }) => (truth === "equal" ? calls[rule] !== 0 : calls[rule] === 1)).length /
    trials.length;
  const shares = Object.keys(trials[0].calls).map((rule) => `${rule} ${percent(shareOf(rule))}`);
  const noise = median(trials.map(({ logRatios }) => (summarize(logRatios).stdDev ?? 0) / Math.SQRT2));
  const pairs = median(trials.map((trial) => trial.pairs));
  const change = Math.expm1(summarize(trials.flatMap(({ logRatios }) => logRatios)).mean);
  const same = trials.filter((trial) => trial.same).length / trials.length;
  const facts = `median ${pairs} pairs, "same" ${percent(same)}, noise ${percent(noise)}, change ${percent(change)}`;
  return {
    name: `${name}: ${truth === "equal" ? "false alarms" : "10% caught"} in ${trials.length}`,
    figures: `${shares.join("; ")}; ${facts}`,
    ratios: [truth === "equal" ? 1 - shareOf("ab") : shareOf("ab")],
    target: truth === "equal" ? 0.95 : 0.9,
  };
}
