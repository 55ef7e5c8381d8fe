import { minOf } from "@llmkit/core";
import { StatsError } from "@llmkit/stats";
import { RESULT_FORMAT, type ResultDocument } from "../document.js";
import { ResultError } from "../error.js";
import { loadResult } from "../files.js";
import { migrate } from "../migrate.js";
import { differentRuns, Gathering, notMergeable } from "./gather.js";
import { mergeCase } from "./merge-case.js";
import { runError, runWarnings } from "./run-warnings.js";

export interface MergeOptions {
  /** A rank is slow if it takes longer than the typical one by more than this share. Default 0.2. */
  tolerance?: number;
  signal?: AbortSignal;
}

/**
 * Joins the ranks of one run, each a document or the path of one, into the result of the whole run. If a rank is
 * missing or stopped early, that result has an `error`. A run of one process is returned as it is.
 */
export async function mergeResults(
  inputs: readonly (ResultDocument | string)[],
  { tolerance = 0.2, signal }: MergeOptions = {},
): Promise<ResultDocument> {
  if (!(tolerance >= 0 && tolerance < Infinity))
    throw ResultError.invalidOption("tolerance", `must be 0 or more, got ${tolerance}`);
  if (inputs.length === 0) throw notMergeable("there are no results to merge");
  const gathering = new Gathering();
  const whole: (ResultDocument & { origin: string })[] = [];
  for (const [at, input] of inputs.entries()) {
    signal?.throwIfAborted();
    const origin = typeof input === "string" ? input : `result ${at + 1}`;
    const document = typeof input === "string" ? await loadResult(input) : migrate(input);
    if (document.worldSize > 1) gathering.add(document, origin);
    else if (inputs.length === 1) return document;
    else whole.push({ ...document, origin, cases: [] });
  }
  const [first = whole[0]] = gathering.ranks.values();
  // An earlier merge of this run may lie in the same folder.
  const stranger = whole.find((each) => each !== first && !(each.merge && each.runId === first.runId));
  if (stranger) throw differentRuns(first, stranger);
  if (gathering.ranks.size === 0) throw notMergeable(`${first.origin} is already merged`);
  try {
    return assemble(gathering, tolerance);
  } catch (cause) {
    if (!(cause instanceof StatsError)) throw cause;
    throw new ResultError("invalid-result", `one of the results is damaged: ${cause.message}`, { cause });
  }
}

function assemble(gathering: Gathering, tolerance: number): ResultDocument {
  const ranks = [...gathering.ranks.values()].sort((a, b) => a.rank - b.rank);
  const [{ tool, runId, worldSize, environment }] = ranks;
  const missingRanks = [...Array(worldSize).keys()].filter((rank) => !gathering.ranks.has(rank));
  const present = ranks.map(({ rank }) => rank);
  const merged = [...gathering.cases.values()].map((each) => mergeCase(each, present, tolerance));
  const error = runError(ranks, missingRanks);
  const startMs = minOf(ranks.map(({ startedAt, clockOffsetMs }) => Date.parse(startedAt) - clockOffsetMs));
  return {
    format: RESULT_FORMAT,
    tool,
    runId,
    rank: 0,
    worldSize: 1,
    startedAt: new Date(startMs).toISOString(),
    environment,
    cases: merged.map((each) => each.case),
    warnings: [...merged.flatMap((each) => each.warnings), ...runWarnings(ranks, missingRanks)],
    ...(error && { error }),
    merge: {
      worldSize,
      ranks: ranks.map(({ rank, launcher, host, clockOffsetMs, clockErrorMs }) => {
        return { rank, launcher, host, clockOffsetMs, clockErrorMs };
      }),
      missingRanks,
      slowRanks: merged.flatMap((each) => each.slowRanks),
    },
  };
}
