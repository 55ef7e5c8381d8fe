import { checkOptions, minOf, type OptionsOf, withoutUndefined } from "@llmkit/core";
import { StatsError } from "@llmkit/stats";
import { launchOf } from "../create.js";
import { RESULT_FORMAT, type ResultDocument } from "../document.js";
import { ResultError } from "../error.js";
import { loadResult } from "../files.js";
import { migrate } from "../migrate.js";
import { mergeOptions } from "../option-table.js";
import { differentRuns, GatheredRun, notMergeable } from "./gather.js";
import { mergeCase } from "./merge-case.js";
import { runError, runWarnings } from "./run-warnings.js";

export interface MergeOptions extends OptionsOf<typeof mergeOptions> {
  signal?: AbortSignal;
}

/** A document that is no rank: the result of one process, or of an earlier merge. */
type WholeRun = ResultDocument & { origin: string };

/**
 * Joins the ranks of one run, each a document or the path of one, into the result of the whole run. If a rank is
 * missing or stopped early, that result has an `error`. A run of one process is returned as it is.
 */
export async function mergeResults(
  inputs: readonly (ResultDocument | string)[],
  options: MergeOptions = {},
): Promise<ResultDocument> {
  const { tolerance } = checkOptions(mergeOptions, options, ResultError);
  if (inputs.length === 0) throw notMergeable("there are no results to merge");

  const run = new GatheredRun();
  const wholeRuns: WholeRun[] = [];
  for (const [index, input] of inputs.entries()) {
    options.signal?.throwIfAborted();
    const origin = typeof input === "string" ? input : `result ${index + 1}`;
    const document = typeof input === "string" ? await loadResult(input) : migrate(input);
    if (document.worldSize > 1) run.add(document, origin);
    else if (inputs.length === 1) return document;
    else wholeRuns.push({ ...document, origin, cases: [] });
  }
  refuseOtherRuns(run, wholeRuns);

  try {
    return mergeRun(run, tolerance);
  } catch (cause) {
    if (!(cause instanceof StatsError)) throw cause;
    throw new ResultError("invalid-result", `one of the results is damaged: ${cause.message}`, { cause });
  }
}

/** An earlier merge of the same run may lie in the ranks' folder, and is ignored. Any other whole run is a mistake. */
function refuseOtherRuns(run: GatheredRun, wholeRuns: readonly WholeRun[]): void {
  const first = [...run.ranks.values()].at(0) ?? wholeRuns[0];
  for (const each of wholeRuns) {
    const isEarlierMerge = each.merge !== undefined && each.runId === first.runId;
    if (each !== first && !isEarlierMerge) throw differentRuns(first, each);
  }
  if (run.ranks.size === 0) throw notMergeable(`${first.origin} is already merged`);
}

function mergeRun(run: GatheredRun, tolerance: number): ResultDocument {
  const ranks = [...run.ranks.values()].sort((a, b) => a.rank - b.rank);
  const { tool, runId, worldSize, environment } = ranks[0];
  const givenRanks = ranks.map(({ rank }) => rank);
  const missingRanks = [...Array(worldSize).keys()].filter((rank) => !run.ranks.has(rank));
  const merged = [...run.cases.values()].map((gathered) => mergeCase(gathered, givenRanks, tolerance));
  const startMs = minOf(ranks.map(({ startedAt, clockOffsetMs }) => Date.parse(startedAt) - clockOffsetMs));
  return withoutUndefined<ResultDocument>({
    format: RESULT_FORMAT,
    tool,
    runId,
    rank: 0,
    worldSize: 1,
    startedAt: new Date(startMs).toISOString(),
    environment,
    cases: merged.map((each) => each.case),
    warnings: [...merged.flatMap((each) => each.warnings), ...runWarnings(ranks, missingRanks)],
    error: runError(ranks, missingRanks),
    merge: {
      worldSize,
      ranks: ranks.map((each) => ({ rank: each.rank, ...launchOf(each) })),
      missingRanks,
      slowRanks: merged.flatMap((each) => each.slowRanks),
    },
  });
}
