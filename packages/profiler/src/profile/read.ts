import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, readTextFile } from "@llmkit/core";
import type { Warning } from "@llmkit/results";
import { decodeNpz } from "@llmkit/tensor";
import { ProfilerError } from "../error.js";
import type { KvLimit } from "./batch-limits.js";
import { completeAbout } from "./earlier-format.js";
import {
  ABOUT_FILE,
  ABOUT_FORMAT,
  type About,
  DATA_FILE,
  type DecodeTable,
  folders,
  keys,
  type PrefillTable,
} from "./tables.js";

const MOST_BYTES = 16 * 2 ** 20;
const MOST_POINTS = 10_000;

type Kind = keyof typeof keys;
type Tables = { decode: DecodeTable; prefill: PrefillTable };

export interface Loaded<Table> {
  path: string;
  /** Other profiles of this sweep in the work folder. */
  ignored: string[];
  table: Table;
  /** Absent for a profile of Dynamo's own. */
  about?: About;
}

/** One sweep of a profile, from where Dynamo's planner looks, or from a decode sweep's own folder. */
export async function readTable<Of extends Kind>(workDir: string, kind: Of): Promise<Loaded<Tables[Of]>> {
  const places = [
    join(folders[kind], DATA_FILE),
    `${kind}_raw_data.json`,
    ...(kind === "decode" ? [DATA_FILE] : []),
  ];
  const [path, ...ignored] = places.map((place) => join(workDir, place)).filter(existsSync);
  if (!path) {
    const message = `${workDir} has no ${kind} profile, which would be ${places.join(" or ")}; make one with the ${kind} sweep`;
    throw new ProfilerError("bad-profile", message, { option: "workDir" });
  }
  try {
    if ((await stat(path)).size > MOST_BYTES) throw new Error("it is over 16 MiB, too large for a profile");
    if (path.endsWith(".json")) {
      const content = JSON.parse(quotePythonNumbers(await readTextFile(path, MOST_BYTES)));
      return { path, ignored, table: checked(kind, (key) => content?.[key]) };
    }
    const bytes = await readFile(path);
    if (bytes.toString("latin1", 0, 23) === "version https://git-lfs")
      throw new Error("it is a Git LFS pointer; run `git lfs pull`");
    const arrays = decodeNpz(bytes);
    const table = checked(kind, (key) => arrays.get(key)?.().values);
    const about = await readAbout(join(path, ".."), bytes);
    const others = await withoutCopies(ignored, bytes);
    return { path, ignored: others, table, about: about && (await completeAbout(about, workDir, kind)) };
  } catch (cause) {
    if (cause instanceof ProfilerError) throw cause;
    throw new ProfilerError("bad-profile", `cannot read ${path}: ${messageOf(cause).replace(/\s+/g, " ")}`, {
      cause,
    });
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

function checked<Of extends Kind>(kind: Of, read: (key: string) => unknown): Tables[Of] {
  const columns = keys[kind].map((key): [string, number[]] => {
    const values = [read(key) ?? []].flat();
    if (values.length === 0) throw new Error(`it has no ${key}, or an empty one`);
    if (values.length > MOST_POINTS) throw new Error(`${key} has over ${MOST_POINTS} points`);
    const bad = values.findIndex((value) => !(typeof value === "number" && value > 0 && value < 1e15));
    if (bad >= 0) {
      // JSON.stringify would show an npz file's NaN as null.
      const shown = typeof values[bad] === "number" ? values[bad] : JSON.stringify(values[bad]);
      throw new Error(`${key}[${bad}] is ${shown}, not a number above 0`);
    }
    return [key, values as number[]];
  });
  const [[first, { length }]] = columns;
  const odd = columns.find(([key, values]) => values.length !== (key === "max_kv_tokens" ? 1 : length));
  if (odd) throw new Error(`${odd[0]} has ${odd[1].length} values, and ${first} has ${length}`);
  return Object.fromEntries(columns) as Tables[Of];
}

/** Undefined if there is none, or if it is about another npz than these bytes. */
export async function readAbout(folder: string, npz: Uint8Array): Promise<About | undefined> {
  const path = join(folder, ABOUT_FILE);
  if (!existsSync(path)) return undefined;
  const refuse = (problem: string): never => {
    throw new ProfilerError("bad-profile", `${path} ${problem}`);
  };
  const about = await readTextFile(path, MOST_BYTES)
    .then(JSON.parse)
    .catch(() => refuse("is not readable JSON; restore it, or delete it"));
  if (!String(about?.format).startsWith("llmkit-profile/")) return undefined;
  if (about.format !== ABOUT_FORMAT) refuse(`has the format ${about.format}, which needs a newer llmkit`);
  const isCount = (value: number): boolean => Number.isInteger(value) && value > 0;
  const isValid = {
    numGpus: isCount(about.numGpus),
    attentionDpSize: isCount(about.attentionDpSize),
    maxRunningRequests: isCount(about.maxRunningRequests ?? 1),
    doubts: Array.isArray(about.doubts ?? []),
    warnings: isListOf<Warning>(about.warnings, ({ code, message }) => Boolean(code && message)),
    kvLimits: isListOf<KvLimit>(
      about.kvLimits,
      (limit) => isCount(limit.requestTokens) && isCount(limit.kvTokens),
    ),
    model: typeof (about.model ?? "") === "string",
    source: ["measured", "simulated", "estimated"].includes(about.source),
  };
  for (const [field, valid] of Object.entries(isValid)) {
    if (!valid) refuse(`has a value of ${field} that is not valid; restore the file, or delete it`);
  }
  return about.sha256 === createHash("sha256").update(npz).digest("hex") ? about : undefined;
}

/** An absent list is valid. */
function isListOf<Item>(list: unknown, isValid: (item: Item) => boolean): boolean {
  return list === undefined || (Array.isArray(list) && list.every((item) => item && isValid(item)));
}
