import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, messageOf, readTextFile } from "@llmkit/core";
import { z } from "zod";
import { type KindName, kinds } from "../clients/index.js";
import type { Reading } from "../clients/kind.js";
import { parseJson } from "../clients/parse.js";
import { CaptureError } from "../error.js";
import { damaged, type ExperimentEntry, type FileEntry, type Manifest, readManifest } from "./manifest.js";
import { allFilesOf, ENVIRONMENT, MANIFEST, recognise } from "./names.js";

export interface RecordedFile {
  name: string;
  path: string;
  experiment: string;
  kind: KindName;
  /** Absent for a file that the original wrote. */
  listed?: { file: FileEntry; experiment: ExperimentEntry };
}

export interface Recording {
  folder: string;
  manifest?: Manifest;
  environment: Record<string, unknown>;
  files: Map<string, RecordedFile>;
  /** Files that no experiment writes. */
  strays: string[];
}

/** Lists a recording, ours or the original's. Its files are read when they are compared. */
export async function openRecording(folder: string): Promise<Recording> {
  const entries = await readdir(folder, { withFileTypes: true }).catch((cause) => {
    const reasons: Record<string, string> = {
      ENOENT: "no such folder",
      ENOTDIR: "it is a file, and a recording is a folder",
    };
    throw new CaptureError(
      "bad-recording",
      `cannot read ${folder}: ${reasons[codeOf(cause) ?? ""] ?? messageOf(cause)}`,
      { cause },
    );
  });
  // Hidden files are a file manager's or an editor's.
  const names = new Set(
    entries
      .filter((each) => !each.name.startsWith(".") && (each.isFile() || each.isSymbolicLink()))
      .map(({ name }) => name)
      .sort(),
  );
  const manifest = await readManifest(folder);
  const listed = new Map(
    manifest?.experiments.flatMap((experiment) =>
      experiment.files.map((file) => [file.name, { file, experiment }] as const),
    ),
  );

  const files = new Map<string, RecordedFile>();
  for (const name of names) {
    const entry = listed.get(name);
    const known = entry
      ? { experiment: entry.experiment.name, kind: entry.file.kind }
      : recognise(name, names);
    if (known) files.set(name, { name, path: join(folder, name), ...known, listed: entry });
  }
  const owned = new Set([
    MANIFEST,
    ENVIRONMENT,
    ...[...files.values()].flatMap((file) => allFilesOf(file.experiment, [file])),
  ]);
  return {
    folder,
    manifest,
    environment: names.has(ENVIRONMENT) ? await readEnvironment(join(folder, ENVIRONMENT)) : {},
    files,
    strays: [...names].filter((name) => !owned.has(name)),
  };
}

async function readEnvironment(path: string): Promise<Record<string, unknown>> {
  try {
    return parseJson(await readTextFile(path, 2 ** 20), z.looseObject({}), path);
  } catch (cause) {
    throw damaged(cause);
  }
}

/** A file that holds a client's failure, or is damaged, has a `problem` in place of facts. */
export async function readFacts({
  path,
  kind,
  listed,
}: RecordedFile): Promise<Reading & { problem?: string }> {
  if (listed?.file.cut) return { facts: [["cut short by a tolerated crash", { value: true }]] };
  try {
    const reading = await kinds[kind].read(path);
    const startupS = kind === "log" ? listed?.experiment.startupS : undefined;
    if (startupS === undefined) return reading;
    return {
      ...reading,
      timings: [["startup_s", { value: startupS, unit: "s", better: "lower", primary: true }]],
    };
  } catch (error) {
    return { problem: messageOf(error).replace(path, "it") };
  }
}
