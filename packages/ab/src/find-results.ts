// Finds the result documents that one run of a command gave.
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { groupBy } from "@llmkit/core";
import { loadAnyResult, loadResult, mergeResults, type ResultDocument } from "@llmkit/results";
import { type RunFiles, readStart } from "./run-files.js";

// A hidden file is a write in progress.
const VISIBLE_JSON_FILE = /^[^.].*\.json$/;

export interface FoundResults {
  documents: ResultDocument[];
  /** Why a result that the command was meant to give cannot be read. */
  readError?: unknown;
}

/** The file saved as `{output}` if the command names one. Otherwise every result that it printed or saved. */
export async function findResults(files: RunFiles, savesOutput: boolean): Promise<FoundResults> {
  if (savesOutput) return tryToLoad(files.output);

  const printed = await tryToLoad(files.stdout);
  const copies = await loadCopies(files.resultFolder);
  // A benchmark that runs with --json both prints its result and saves a copy.
  const onlyPrinted = printed.documents.filter(
    (document) => !copies.some((copy) => isSameRun(copy, document)),
  );
  const documents = await mergeRanks([...copies, ...onlyPrinted]);
  if (documents.length > 0) return { documents };

  // Most commands print something other than a result. That is an error only if it starts like a result of llmkit's.
  return (await startsLikeResult(files.stdout)) ? printed : { documents: [] };
}

async function tryToLoad(path: string): Promise<FoundResults> {
  try {
    return { documents: [await loadAnyResult(path)] };
  } catch (readError) {
    return { documents: [], readError };
  }
}

function isSameRun(a: ResultDocument, b: ResultDocument): boolean {
  return a.runId === b.runId && a.rank === b.rank;
}

async function startsLikeResult(path: string): Promise<boolean> {
  // UTF-16 has a NUL beside each ASCII character. Such a result must be refused if it cannot be read, and not timed.
  const start = (await readStart(path)).replaceAll("\0", "");
  return start.includes('"llmkit-result/');
}

/** The copies come in the order in which they were saved, since each name starts with its time. */
async function loadCopies(folder: string): Promise<ResultDocument[]> {
  const names = (await readdir(folder)).filter((name) => VISIBLE_JSON_FILE.test(name)).sort();
  const documents = await Promise.all(names.map((name) => loadResult(join(folder, name))));
  // A script may also run a tool that measures nothing, such as `doctor`.
  return documents.filter(({ cases, error }) => cases.length > 0 || error);
}

/** The ranks of one run count as the whole run, whether or not the command merged them itself. */
async function mergeRanks(documents: readonly ResultDocument[]): Promise<ResultDocument[]> {
  const runs: ResultDocument[] = [];
  for (const sameRun of groupBy(documents, ({ runId }) => runId)) {
    const whole = sameRun.filter(({ worldSize }) => worldSize === 1);
    if (whole.length > 0) runs.push(...whole);
    else if (sameRun.length === 1) runs.push(sameRun[0]);
    else runs.push(await mergeResults(sameRun));
  }
  return runs;
}
