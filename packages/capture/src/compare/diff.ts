import { CaptureError, invalidOption, unknownName } from "../error.js";
import { openRecording } from "../recording/open.js";
import { emptyResult, reportOn } from "./report.js";
import type { CaptureReport } from "./types.js";

export interface DiffOptions {
  /** The experiments to compare. Default: all. */
  only?: readonly string[];
}

/** Compares two recordings, ours or the original's, under the rules saved with the newer one. */
export async function diffRecordings(
  recorded: string,
  now: string,
  { only }: DiffOptions = {},
): Promise<CaptureReport> {
  const [old, fresh] = [await openRecording(recorded), await openRecording(now)];
  const known = new Set<string>();
  for (const { folder, files, manifest } of [old, fresh]) {
    if (files.size === 0 && !manifest)
      throw new CaptureError(
        "bad-recording",
        `${folder} is no recording: it has no file that an experiment writes`,
      );
    for (const { name } of manifest?.experiments ?? []) known.add(name);
    for (const { experiment } of files.values()) known.add(experiment);
  }
  const unknown = only?.find((name) => !known.has(name));
  if (unknown !== undefined) throw invalidOption("only", unknownName("experiment", unknown, known));
  return reportOn(old, fresh, [...(only?.length ? new Set(only) : known)], await emptyResult());
}
