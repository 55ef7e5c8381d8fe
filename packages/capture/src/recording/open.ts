// Opens a recording, llmkit's or the Python kit's. Its files are only listed here, and read when they are compared.
import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, MIB, messageOf, readTextFile } from "@llmkit/core";
import { z } from "zod";
import { type KindName, kinds } from "../clients/index.js";
import type { FileReading, Timing } from "../clients/kind.js";
import { parseJson } from "../clients/parse.js";
import { CaptureError } from "../error.js";
import { recogniseFile } from "./kit.js";
import {
  damagedFileError,
  type ExperimentEntry,
  type FileEntry,
  type Manifest,
  readManifest,
} from "./manifest.js";
import { allFilesOf, ENVIRONMENT, MANIFEST } from "./names.js";

const MAX_ENVIRONMENT_BYTES = MIB;
const FOLDER_PROBLEMS: Record<string, string> = {
  ENOENT: "no such folder",
  ENOTDIR: "it is a file, and a recording is a folder",
};

/** What the manifest says of a file and of its experiment. */
interface FileListing {
  file: FileEntry;
  experiment: ExperimentEntry;
}

export interface RecordedFile {
  name: string;
  path: string;
  experiment: string;
  kind: KindName;
  /** Absent for a file that the Python kit wrote. */
  listed?: FileListing;
}

export interface Recording {
  folder: string;
  manifest?: Manifest;
  environment: Record<string, unknown>;
  files: Map<string, RecordedFile>;
  /** Files that no experiment writes. */
  strays: string[];
}

/** A file that holds a client's failure, or is damaged, has a `problem` and nothing else. */
export interface ReadOutcome extends FileReading {
  problem?: string;
}

export async function openRecording(folder: string): Promise<Recording> {
  const names = await listFiles(folder);
  const manifest = await readManifest(folder);
  const listings = new Map<string, FileListing>();
  for (const experiment of manifest?.experiments ?? []) {
    for (const file of experiment.files) listings.set(file.name, { file, experiment });
  }

  const files = new Map<string, RecordedFile>();
  for (const name of names) {
    const listed = listings.get(name);
    const identity = listed
      ? { experiment: listed.experiment.name, kind: listed.file.kind }
      : recogniseFile(name, names);
    if (identity) files.set(name, { name, path: join(folder, name), ...identity, listed });
  }
  const experimentFiles = [...files.values()].flatMap((file) => allFilesOf(file.experiment, [file]));
  const known = new Set([MANIFEST, ENVIRONMENT, ...experimentFiles]);
  return {
    folder,
    manifest,
    environment: names.has(ENVIRONMENT) ? await readEnvironment(join(folder, ENVIRONMENT)) : {},
    files,
    strays: [...names].filter((name) => !known.has(name)),
  };
}

/** Gives undefined if the folder holds no recording yet. */
export async function openRecordingIfAny(folder: string): Promise<Recording | undefined> {
  if (!existsSync(folder)) return undefined;
  const recording = await openRecording(folder);
  return recording.manifest || recording.files.size > 0 ? recording : undefined;
}

/** The experiments that the manifest lists, and those that only have files. */
export function experimentsIn({ manifest, files }: Recording): Set<string> {
  const listed = manifest?.experiments.map(({ name }) => name) ?? [];
  const withFiles = Array.from(files.values(), ({ experiment }) => experiment);
  return new Set([...listed, ...withFiles]);
}

/** The Python kit has no simulator. */
export function sourceOf({ manifest }: Recording): Manifest["source"] {
  return manifest?.source ?? "measured";
}

export async function readRecordedFile({ path, kind, listed }: RecordedFile): Promise<ReadOutcome> {
  if (listed?.file.cut) return { facts: new Map([["cut short by a tolerated crash", { value: true }]]) };
  try {
    const reading = await kinds[kind].read(path);
    // The time that the server took to start is in the manifest, and counts as its log's timing.
    const startupS = kind === "log" ? listed?.experiment.startupS : undefined;
    if (startupS === undefined) return reading;
    const startup: Timing = { value: startupS, unit: "s", better: "lower", primary: true };
    return { ...reading, timings: new Map([["startup_s", startup]]) };
  } catch (error) {
    return { problem: messageOf(error).replace(path, "it") };
  }
}

/** In order, and without the hidden files of a file manager or an editor. */
async function listFiles(folder: string): Promise<Set<string>> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((cause) => {
    const problem = FOLDER_PROBLEMS[codeOf(cause) ?? ""] ?? messageOf(cause);
    throw new CaptureError("bad-recording", `cannot read ${folder}: ${problem}`, { cause });
  });
  const files = entries.filter((entry) => entry.isFile() || entry.isSymbolicLink());
  const names = files.map(({ name }) => name).filter((name) => !name.startsWith("."));
  return new Set(names.sort());
}

async function readEnvironment(path: string): Promise<Record<string, unknown>> {
  try {
    return parseJson(await readTextFile(path, MAX_ENVIRONMENT_BYTES), z.looseObject({}), path);
  } catch (cause) {
    throw damagedFileError(cause);
  }
}
