// Takes in one rank after another. Histograms are added up as they come, so that memory does not hold every rank's.
import type { Case, Launch, Metric, Repeat, ResultDocument } from "../document.js";
import { ResultError } from "../error.js";
import { type Digest, digestOf, HistogramSum } from "./histograms.js";

// As many as a launch can have.
const MAX_RANKS = 65_536;

export interface Rank extends Launch, Omit<ResultDocument, "cases"> {
  /** Names its file in errors. */
  origin: string;
}

/** One rank's part in one repeat. */
export interface RankRepeat extends Omit<Repeat, "distributions"> {
  rank: Rank;
  /** By rank 0's clock. */
  startMs: number;
  values: Record<string, number | undefined>;
  digests: Record<string, Digest | undefined>;
}

export interface RankCase extends Omit<Case, "repeats"> {
  rank: Rank;
  repeats: RankRepeat[];
}

export interface GatheredCase {
  parts: RankCase[];
  /** For each repeat, by name. */
  histograms: Map<string, HistogramSum>[];
}

export class Gathering {
  readonly ranks = new Map<number, Rank>();
  readonly cases = new Map<string, GatheredCase>();

  add({ cases, ...document }: ResultDocument, origin: string): void {
    const unknown = { launcher: "unknown", host: "unknown host", clockOffsetMs: 0, clockErrorMs: 0 };
    const { launcher, host, clockOffsetMs, clockErrorMs } = document.launch ?? unknown;
    const rank = { ...document, launcher, host, clockOffsetMs, clockErrorMs, origin };
    this.#admit(rank);
    for (const each of cases) {
      const key = JSON.stringify([each.name, each.params]);
      const gathered = this.cases.get(key) ?? { parts: [], histograms: [] };
      this.cases.set(key, gathered);
      if (gathered.parts.at(-1)?.rank === rank)
        throw notMergeable(`${origin} has the case ${each.name} twice`);
      while (gathered.histograms.length < each.repeats.length) gathered.histograms.push(new Map());
      const repeats = each.repeats.map(({ distributions, samples, ...repeat }, at) => ({
        ...repeat,
        rank,
        samples: rank.rank === 0 ? samples : undefined,
        startMs: Date.parse(repeat.startedAt) - clockOffsetMs,
        values: valuesIn(each.metrics, at),
        digests: addHistograms(gathered.histograms[at], distributions, origin),
      }));
      gathered.parts.push({ ...each, rank, repeats });
    }
  }

  #admit(rank: Rank): void {
    const { origin, runId, tool, worldSize } = rank;
    const [first = rank] = this.ranks.values();
    if (runId !== first.runId || tool !== first.tool) throw differentRuns(first, rank);
    if (rank.rank >= worldSize || worldSize > MAX_RANKS)
      throw new ResultError(
        "invalid-result",
        `${origin} is damaged: it is rank ${rank.rank} of ${worldSize}`,
      );
    if (worldSize !== first.worldSize)
      throw notMergeable(
        `${origin} counts ${worldSize} ranks, but ${first.origin} counts ${first.worldSize}`,
      );
    const twin = this.ranks.get(rank.rank);
    if (twin) throw notMergeable(`${twin.origin} and ${origin} are both rank ${rank.rank}; leave one out`);
    this.ranks.set(rank.rank, rank);
  }
}

type Run = Pick<Rank, "origin" | "tool" | "startedAt" | "worldSize">;

export function differentRuns(first: Run, second: Run): ResultError {
  const describe = ({ origin, tool, startedAt, worldSize }: Run): string =>
    `${origin} (${tool}, ${worldSize === 1 ? "not a rank" : `${worldSize} ranks`}, ${startedAt})`;
  return notMergeable(
    `${describe(first)} and ${describe(second)} are from different runs; give the files of one`,
  );
}

export function notMergeable(message: string): ResultError {
  return new ResultError("not-mergeable", message);
}

function valuesIn(metrics: Record<string, Metric>, repeat: number): RankRepeat["values"] {
  return Object.fromEntries(
    Object.entries(metrics).map(([name, { runs, runRepeats }]) => [
      name,
      runs[runRepeats?.indexOf(repeat) ?? repeat],
    ]),
  );
}

function addHistograms(
  sums: Map<string, HistogramSum>,
  distributions: Repeat["distributions"],
  origin: string,
): RankRepeat["digests"] {
  const filled = Object.entries(distributions).filter(([, { count }]) => count > 0);
  for (const [name, histogram] of filled) {
    if (!sums.has(name)) sums.set(name, new HistogramSum());
    const problem = sums.get(name)?.add(histogram);
    if (problem)
      throw new ResultError("invalid-result", `${origin} is damaged: its histogram ${name} ${problem}`);
  }
  return Object.fromEntries(filled.map(([name, histogram]) => [name, digestOf(histogram)]));
}
