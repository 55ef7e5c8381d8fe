export type {
  CaptureFindings,
  CaptureProblem,
  CaptureSummary,
  FactDifference,
  FactValue,
  FileVerdict,
  RecordingSide,
  TimingChange,
} from "@llmkit/results";
export { diffRecordings } from "./compare/diff.js";
export type { CaptureReport } from "./compare/report.js";
export { CaptureError, type CaptureErrorCode } from "./error.js";
export { captureOptions, diffOptions, starterOptions, suiteOptions } from "./option-table.js";
export type {
  CaptureOptions,
  CaptureProgress,
  DiffOptions,
  StarterOptions,
  SuiteOptions,
} from "./options.js";
export { type AcceptedRecording, acceptRecording } from "./recording/accept.js";
export { formatReport } from "./report/format.js";
export { type CapturePlan, findCaptureInputs, planCapture, runCapture } from "./run/capture.js";
export { writeStarterSuite } from "./suite/starter.js";
