// Takes in one rank's document after another, and checks that they belong to one run. Histograms are added up as they
// come, so that memory does not hold those of every rank.
import { launchOf } from "../create.js";
import type { Case, Launch, Metric, Repeat, ResultDocument } from "../document.js";
import { ResultError } from "../error.js";
import { valueInRepeat } from "../metric-values.js";
import { HistogramSum, summarizeHistogram } from "./histograms.js";
import type { GatheredCase, Rank, RankRepeat } from "./types.js";

// @llmkit/ranks starts no more than this many. A larger `worldSize` comes from a damaged file.
const MAX_RANKS = 65_536;

const UNKNOWN_LAUNCH: Launch = {
  launcher: "unknown",
  host: "unknown host",
  clockOffsetMs: 0,
  clockErrorMs: 0,
};

export class GatheredRun {
  /** By rank number, in the order in which they were added. */
  readonly ranks = new Map<number, Rank>();
  /** By name and params. */
  readonly cases = new Map<string, GatheredCase>();

  add({ cases, ...document }: ResultDocument, origin: string): void {
    const rank: Rank = { ...document, ...launchOf(document.launch ?? UNKNOWN_LAUNCH), origin };
    this.#checkBelongs(rank);
    this.ranks.set(rank.rank, rank);
    for (const each of cases) this.#addCase(rank, each);
  }

  #checkBelongs(rank: Rank): void {
    const { origin, runId, tool, worldSize } = rank;
    const [earliest] = this.ranks.values();
    const first = earliest ?? rank;
    if (runId !== first.runId || tool !== first.tool) throw differentRuns(first, rank);
    if (rank.rank >= worldSize || worldSize > MAX_RANKS) {
      throw new ResultError(
        "invalid-result",
        `${origin} is damaged: it is rank ${rank.rank} of ${worldSize}`,
      );
    }
    if (worldSize !== first.worldSize) {
      throw notMergeable(
        `${origin} counts ${worldSize} ranks, but ${first.origin} counts ${first.worldSize}`,
      );
    }
    const duplicate = this.ranks.get(rank.rank);
    if (duplicate) {
      throw notMergeable(`${duplicate.origin} and ${origin} are both rank ${rank.rank}; leave one out`);
    }
  }

  #addCase(rank: Rank, measured: Case): void {
    const key = JSON.stringify([measured.name, measured.params]);
    const gathered = this.cases.get(key) ?? { parts: [], histograms: [] };
    this.cases.set(key, gathered);
    if (gathered.parts.at(-1)?.rank === rank) {
      throw notMergeable(`${rank.origin} has the case ${measured.name} twice`);
    }

    while (gathered.histograms.length < measured.repeats.length) gathered.histograms.push(new Map());
    const repeats = measured.repeats.map(({ distributions, samples, ...repeat }, index) => ({
      ...repeat,
      rank,
      // The merged result keeps only rank 0's readings, so that it does not grow with the number of ranks.
      samples: rank.rank === 0 ? samples : undefined,
      startMs: Date.parse(repeat.startedAt) - rank.clockOffsetMs,
      values: valuesInRepeat(measured.metrics, index),
      summaries: addHistograms(gathered.histograms[index], distributions, rank.origin),
    }));
    gathered.parts.push({ ...measured, rank, repeats });
  }
}

function valuesInRepeat(metrics: Record<string, Metric>, repeat: number): RankRepeat["values"] {
  const entries = Object.entries(metrics).map(([name, metric]) => [name, valueInRepeat(metric, repeat)]);
  return Object.fromEntries(entries);
}

/** Adds a rank's histograms to `sums`, and gives a summary of each. */
function addHistograms(
  sums: Map<string, HistogramSum>,
  distributions: Repeat["distributions"],
  origin: string,
): RankRepeat["summaries"] {
  const filled = Object.entries(distributions).filter(([, { count }]) => count > 0);
  for (const [name, histogram] of filled) {
    const sum = sums.get(name) ?? new HistogramSum(histogram);
    sums.set(name, sum);
    const problem = sum.findProblem(histogram);
    if (problem) {
      throw new ResultError("invalid-result", `${origin} is damaged: its histogram ${name} ${problem}`);
    }
    sum.add(histogram);
  }
  return Object.fromEntries(filled.map(([name, histogram]) => [name, summarizeHistogram(histogram)]));
}

type RunIdentity = Pick<Rank, "origin" | "tool" | "startedAt" | "worldSize">;

export function differentRuns(first: RunIdentity, second: RunIdentity): ResultError {
  return notMergeable(
    `${describeRun(first)} and ${describeRun(second)} are from different runs; give the files of one`,
  );
}

function describeRun({ origin, tool, startedAt, worldSize }: RunIdentity): string {
  const size = worldSize === 1 ? "not a rank" : `${worldSize} ranks`;
  return `${origin} (${tool}, ${size}, ${startedAt})`;
}

export function notMergeable(message: string): ResultError {
  return new ResultError("not-mergeable", message);
}
