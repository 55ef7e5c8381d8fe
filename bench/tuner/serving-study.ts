// The seeded study of tune-serving: its real search on the batching simulator, beside the full grid and random search.
// The search's constants were chosen on the scenarios from 100,000 on, which are not among these.
import { groupBy } from "@llmkit/core";
import { drawScenario, SHAPES } from "../../packages/tuner/test/scenarios.js";
import {
  answerOf,
  crownOfSample,
  isNearBest,
  searchOnPaper,
  trueScore,
} from "../../packages/tuner/test/study.js";
import { type Comparison, median } from "../interleave.js";

const SEARCHES = 100 * SHAPES.length;
const MIN_RIGHT_SHARE = 0.9;
const MAX_LAUNCH_SHARE = 1 / 3;
const MAX_FALSE_CLAIM_SHARE = 0.05;
const SIZE_CLASSES = [
  { name: "24 to 48 sets", maxSets: 48 },
  { name: "60 to 96 sets", maxSets: 96 },
  { name: "120 to 200 sets", maxSets: 200 },
];

interface Outcome {
  sets: number;
  launches: number;
  /** Whether each method's answer is within 3% of the true best. */
  isRight: Record<"search" | "grid" | "random" | "defaults", boolean>;
  /** Whether the interval held the true gain. Undefined where there is none. */
  isCovered?: boolean;
}

async function outcomeOf(seed: number): Promise<Outcome> {
  const scenario = drawScenario(seed);
  const found = await searchOnPaper(scenario, seed);
  const launches = found.trials.length;
  const difference = found.confirmation?.difference;
  const trueDifference = trueScore(scenario, found.best ?? null) - trueScore(scenario, null);
  return {
    sets: scenario.space.size,
    launches,
    isRight: {
      search: isNearBest(scenario, answerOf(found)),
      grid: isNearBest(scenario, crownOfSample(scenario, seed, Infinity)),
      random: isNearBest(scenario, crownOfSample(scenario, seed, launches)),
      defaults: isNearBest(scenario, null),
    },
    isCovered: difference && difference.low <= trueDifference && trueDifference <= difference.high,
  };
}

const shareOf = (flags: boolean[]): number => flags.filter(Boolean).length / flags.length;
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

function rowsOf(name: string, outcomes: Outcome[], hasTargets: boolean): Comparison[] {
  const right = (method: keyof Outcome["isRight"]): number =>
    shareOf(outcomes.map(({ isRight }) => isRight[method]));
  const launchShare = median(outcomes.map(({ launches, sets }) => launches / sets));
  const medianLaunches = median(outcomes.map(({ launches }) => launches));
  const others = `grid ${percent(right("grid"))}, random ${percent(right("random"))}, defaults ${percent(right("defaults"))}`;
  const target = hasTargets ? 1 : undefined;
  return [
    {
      name: `${name}: within 3%`,
      figures: `${percent(right("search"))} of ${outcomes.length}; ${others}`,
      ratios: [right("search") / MIN_RIGHT_SHARE],
      target,
    },
    {
      name: `${name}: launches`,
      figures: `median ${medianLaunches}, ${percent(launchShare)} of the grid's`,
      ratios: [MAX_LAUNCH_SHARE / launchShare],
      target,
    },
  ];
}

async function nullRow(): Promise<Comparison> {
  const claims: boolean[] = [];
  for (let seed = 0; seed < SEARCHES; seed++) {
    claims.push((await searchOnPaper(drawScenario(seed, true), seed)).verdict === "better");
  }
  return {
    name: "no flag matters: claims a gain",
    figures: `${percent(shareOf(claims))} of ${SEARCHES}`,
    ratios: [MAX_FALSE_CLAIM_SHARE / Math.max(shareOf(claims), 1 / SEARCHES)],
    target: 1,
  };
}

export async function studyServingTuner(): Promise<Comparison[]> {
  const outcomes: Outcome[] = [];
  for (let seed = 0; seed < SEARCHES; seed++) outcomes.push(await outcomeOf(seed));
  const classOf = ({ sets }: Outcome): string =>
    SIZE_CLASSES.find(({ maxSets }) => sets <= maxSets)?.name ?? "";
  const covered = outcomes.flatMap(({ isCovered }) => isCovered ?? []);
  return [
    ...rowsOf("all", outcomes, true),
    ...groupBy(outcomes, classOf).flatMap((group) => rowsOf(classOf(group[0]), group, false)),
    {
      name: "the 95% interval holds the true gain",
      figures: `${percent(shareOf(covered))} of ${covered.length}`,
      ratios: [shareOf(covered) / 0.95],
      target: 1,
    },
    await nullRow(),
  ];
}
