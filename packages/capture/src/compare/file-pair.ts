import type { CaptureFindings } from "@llmkit/results";
import type { FileReading } from "../clients/kind.js";
import type { Rule } from "../recording/manifest.js";
import type { RecordedFile } from "../recording/open.js";

/** One file of the new recording, and the same file of the baseline if that has it. */
export interface FilePair {
  baseline?: RecordedFile;
  current: RecordedFile;
  /** What the baseline's file says. It is empty if there is none, or if it cannot be read. */
  before: FileReading;
  after: FileReading;
  rules: readonly Rule[];
  /** The findings of the whole comparison, which each step adds to. */
  findings: CaptureFindings;
}
