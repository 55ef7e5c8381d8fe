import { checkOptions } from "@llmkit/core";
import { CaptureError, unknownName } from "../error.js";
import { diffOptions } from "../option-table.js";
import type { DiffOptions } from "../options.js";
import { experimentsIn, openRecording } from "../recording/open.js";
import { type CaptureReport, emptyResult, reportOn } from "./report.js";

/** Compares two recordings, llmkit's or the Python kit's, under the rules that were saved with the newer one. */
export async function diffRecordings(
  recorded: string,
  now: string,
  options: DiffOptions = {},
): Promise<CaptureReport> {
  const { only = [] } = checkOptions(diffOptions, options, CaptureError);
  const baseline = await openRecording(recorded);
  const current = await openRecording(now);
  for (const { folder, files, manifest } of [baseline, current]) {
    if (files.size > 0 || manifest) continue;
    const message = `${folder} is no recording: it has no file that an experiment writes`;
    throw new CaptureError("bad-recording", message);
  }
  const known = new Set([...experimentsIn(baseline), ...experimentsIn(current)]);
  const unknown = only.find((name) => !known.has(name));
  if (unknown !== undefined) {
    throw CaptureError.blameOption("only", unknownName("experiment", unknown, known));
  }
  const experiments = only.length > 0 ? new Set(only) : known;
  return reportOn(baseline, current, [...experiments], await emptyResult());
}
