import { runAb } from "@llmkit/ab";
import { type GateOutcome, gateOutcome, type ResultDocument } from "@llmkit/results";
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
  /** What decides the exit code of `ab`. */
  outcome: GateOutcome;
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
  const isFaster = comparison.cases[0].metrics.some(
    ({ primary, verdict }) => primary && verdict === "better",
  );
  const calls = {
    ab: comparison.verdict === "worse" ? 1 : isFaster ? -1 : 0,
    "threshold, 1 pair": threshold(logRatios[0]),
    "threshold, 20": threshold(summarize(logRatios).mean),
    "t-test, 20": excludes(differenceOfMeans(base, next).interval()),
    "paired t-test at every pair": looks.find((call) => call !== 0) ?? 0,
  };
  return {
    calls,
    pairs: ab.pairs.length,
    same: comparison.verdict === "same",
    outcome: gateOutcome(comparison),
    documents,
    logRatios,
  };
}

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

export function outcomeShares(outcomes: readonly GateOutcome[]): { text: string; passed: number } {
  const shareOf = (outcome: GateOutcome): number =>
    outcomes.filter((each) => each === outcome).length / outcomes.length;
  return {
    text: `exit 1 ${percent(shareOf("failed"))}, exit 3 ${percent(shareOf("unchecked"))}`,
    passed: shareOf("passed"),
  };
}

/** Between equal commands, an alarm in either direction is false, and the target is on the runs that exit 0. */
export function rowOf(name: string, trials: Trial[], truth: "equal" | "slower"): Comparison {
  const shareOf = (rule: string): number =>
    trials.filter(({ calls }) => (truth === "equal" ? calls[rule] !== 0 : calls[rule] === 1)).length /
    trials.length;
  const shares = Object.keys(trials[0].calls).map((rule) => `${rule} ${percent(shareOf(rule))}`);
  const noise = median(trials.map(({ logRatios }) => (summarize(logRatios).stdDev ?? 0) / Math.SQRT2));
  const pairs = median(trials.map((trial) => trial.pairs));
  const change = Math.expm1(summarize(trials.flatMap(({ logRatios }) => logRatios)).mean);
  const same = trials.filter((trial) => trial.same).length / trials.length;
  const exits = outcomeShares(trials.map(({ outcome }) => outcome));
  const facts = `median ${pairs} pairs, "same" ${percent(same)}, noise ${percent(noise)}, change ${percent(change)}`;
  return {
    name: `${name}: ${truth === "equal" ? "false alarms" : "caught"} in ${trials.length}`,
    figures: `${exits.text}; ${shares.join("; ")}; ${facts}`,
    ratios: [truth === "equal" ? exits.passed : shareOf("ab")],
    target: truth === "equal" ? 0.95 : 0.9,
  };
}
