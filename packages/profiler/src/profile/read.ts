// Reads one sweep of a profile, ours or Dynamo's, and refuses a table that a plan could not rely on.
import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { formatBytes, messageOf, readTextFile } from "@llmkit/core";
import { decodeNpz } from "@llmkit/tensor";
import { ProfilerError } from "../error.js";
import { completeMetadata } from "./earlier-format.js";
import { readMetadata } from "./metadata.js";
import {
  COLUMNS,
  DATA_FILE,
  type DecodeTable,
  MAX_FILE_BYTES,
  PLANNER_FOLDERS,
  type PrefillTable,
  type ProfileMetadata,
} from "./tables.js";

// No real profile comes near these two, so they only catch a file of another kind.
const MAX_POINTS = 10_000;
const MAX_VALUE = 1e15;
const LFS_POINTER_START = "version https://git-lfs";

interface Tables {
  decode: DecodeTable;
  prefill: PrefillTable;
}

export interface LoadedProfile<Table> {
  path: string;
  /** Other profiles of this sweep in the work folder. */
  ignored: string[];
  table: Table;
  /** Absent for a profile of Dynamo's own. */
  metadata?: ProfileMetadata;
}

/** First where Dynamo's planner looks, and then where a decode sweep on its own writes. */
function placesOf(kind: keyof Tables): string[] {
  const places = [join(PLANNER_FOLDERS[kind], DATA_FILE), `${kind}_raw_data.json`];
  return kind === "decode" ? [...places, DATA_FILE] : places;
}

function findProfiles(workDir: string, kind: keyof Tables): string[] {
  return placesOf(kind)
    .map((place) => join(workDir, place))
    .filter(existsSync);
}

/** The default sweep makes only a decode profile, so the error says how to add the other without starting over. */
function missingProfileError(workDir: string, kind: keyof Tables): ProfilerError {
  const otherKind = kind === "decode" ? "prefill" : "decode";
  const hasOtherKind = findProfiles(workDir, otherKind).length > 0;
  const cause = `${workDir} has no ${kind} profile, which would be ${placesOf(kind).join(" or ")}`;
  const fix = hasOtherKind
    ? `a plan needs both phases, so profile with --sweep both, or add this one with --sweep ${kind}`
    : "profile with --sweep both, or name another folder";
  return new ProfilerError("bad-profile", `${cause}; ${fix}`, {
    option: hasOtherKind ? undefined : "workDir",
  });
}

export async function readTable<Kind extends keyof Tables>(
  workDir: string,
  kind: Kind,
): Promise<LoadedProfile<Tables[Kind]>> {
  const [path, ...otherPaths] = findProfiles(workDir, kind);
  if (!path) throw missingProfileError(workDir, kind);
  try {
    if ((await stat(path)).size > MAX_FILE_BYTES) {
      throw new Error(`it is over ${formatBytes(MAX_FILE_BYTES)}, too large for a profile`);
    }
    if (path.endsWith(".json")) {
      const content = JSON.parse(quotePythonNumbers(await readTextFile(path, MAX_FILE_BYTES)));
      return { path, ignored: otherPaths, table: checkTable(kind, (column) => content?.[column]) };
    }
    const bytes = await readFile(path);
    if (bytes.toString("latin1", 0, LFS_POINTER_START.length) === LFS_POINTER_START) {
      throw new Error("it is a Git LFS pointer; run `git lfs pull`");
    }
    const arrays = decodeNpz(bytes);
    const table = checkTable(kind, (column) => arrays.get(column)?.().values);
    const metadata = await readMetadata(dirname(path), bytes);
    return {
      path,
      ignored: await withoutCopies(otherPaths, bytes),
      table,
      metadata: metadata && (await completeMetadata(metadata, workDir, kind)),
    };
  } catch (cause) {
    if (cause instanceof ProfilerError) throw cause;
    const reason = messageOf(cause).replace(/\s+/g, " ");
    throw new ProfilerError("bad-profile", `cannot read ${path}: ${reason}`, { cause });
  }
}

/** Python writes NaN and Infinity bare, which is not JSON. As strings, they are refused by column and index. */
function quotePythonNumbers(json: string): string {
  const stringOrWord = /"(?:[^"\\]|\\.)*"|-?Infinity|NaN/g;
  return json.replace(stringOrWord, (token) => (token.startsWith('"') ? token : `"${token}"`));
}

/** A decode sweep may write the same profile to two places. */
async function withoutCopies(paths: string[], bytes: Buffer): Promise<string[]> {
  const isCopy = async (path: string): Promise<boolean> =>
    (await stat(path)).size === bytes.length && bytes.equals(await readFile(path));
  const copies = await Promise.all(paths.map(isCopy));
  return paths.filter((_, index) => !copies[index]);
}

function checkTable<Kind extends keyof Tables>(
  kind: Kind,
  readColumn: (name: string) => unknown,
): Tables[Kind] {
  const names = COLUMNS[kind];
  const table = Object.fromEntries(names.map((name) => [name, checkColumn(name, readColumn(name))]));
  const pointCount = table[names[0]].length;
  for (const name of names) {
    const expectedLength = name === "max_kv_tokens" ? 1 : pointCount;
    if (table[name].length !== expectedLength) {
      throw new Error(`${name} has ${table[name].length} values, and ${names[0]} has ${pointCount}`);
    }
  }
  return table as Tables[Kind];
}

/** Dynamo's JSON has `max_kv_tokens` as one number, and its npz as an array. */
function checkColumn(name: string, content: unknown): number[] {
  const values: unknown[] = [content ?? []].flat();
  if (values.length === 0) throw new Error(`it has no ${name}, or an empty one`);
  if (values.length > MAX_POINTS) throw new Error(`${name} has over ${MAX_POINTS} points`);
  for (const [index, value] of values.entries()) {
    if (typeof value === "number" && value > 0 && value < MAX_VALUE) continue;
    // JSON.stringify would show an npz file's NaN as null.
    const text = typeof value === "number" ? value : JSON.stringify(value);
    throw new Error(`${name}[${index}] is ${text}, not a number above 0`);
  }
  return values as number[];
}
