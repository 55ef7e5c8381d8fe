// Finds the result documents that one run of a command gave.

import { open, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { groupBy } from "@llmkit/core";
import { loadAnyResult, loadResult, mergeResults, type ResultDocument } from "@llmkit/results";

const PEEK_BYTES = 4096;

export interface RunFiles {
  stdout: string;
  stderr: string;
  /** What `{output}` stands for. */
  output: string;
  /** Every llmkit tool saves a copy of its result in the folder that LLMKIT_RESULT_DIR names. */
  resultFolder: string;
}

export interface FoundResults {
  documents: ResultDocument[];
  /** Why a result that the command was meant to give cannot be read. */
  unreadable?: unknown;
}

/** The file saved as `{output}` if the command names one. Otherwise every result that it printed or saved. */
export async function findResults(files: RunFiles, savesOutput: boolean): Promise<FoundResults> {
  let unreadable: unknown;
  const given = await loadAnyResult(savesOutput ? files.output : files.stdout).catch((cause) => {
    unreadable = cause;
  });
  if (savesOutput) return given ? { documents: [given] } : { documents: [], unreadable };

  const copies = await loadCopies(files.resultFolder);
  const isCopy = copies.some(({ runId, rank }) => runId === given?.runId && rank === given.rank);
  const documents = await joinRanks(given && !isCopy ? [...copies, given] : copies);
  if (documents.length > 0) return { documents };
  const printedOne = (await peek(files.stdout, "start")).includes('"llmkit-result/');
  return { documents, unreadable: printedOne ? unreadable : undefined };
}

/** In the order in which they were saved, since each name starts with its time. */
async function loadCopies(folder: string): Promise<ResultDocument[]> {
  const names = (await readdir(folder)).filter((name) => /^[^.].*\.json$/.test(name)).sort();
  const documents = await Promise.all(names.map((name) => loadResult(join(folder, name))));
  // A script may also run a tool that measures nothing, such as `doctor`.
  return documents.filter(({ cases, error }) => cases.length > 0 || error);
}

/** The ranks of one run count as the whole run, whether or not the command merged them itself. */
async function joinRanks(documents: readonly ResultDocument[]): Promise<ResultDocument[]> {
  const joined: ResultDocument[] = [];
  for (const parts of groupBy(documents, ({ runId }) => runId)) {
    const wholes = parts.filter(({ worldSize }) => worldSize === 1);
    if (wholes.length > 0) joined.push(...wholes);
    else joined.push(parts.length === 1 ? parts[0] : await mergeResults(parts));
  }
  return joined;
}

export async function peek(path: string, where: "start" | "end"): Promise<string> {
  const position = where === "start" ? 0 : Math.max(0, (await stat(path)).size - PEEK_BYTES);
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(PEEK_BYTES), 0, PEEK_BYTES, position);
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}
