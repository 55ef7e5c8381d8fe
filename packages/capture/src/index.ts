export { type DiffOptions, diffRecordings } from "./compare/diff.js";
export type { CaptureReport, Difference, FileVerdict, Problem, Side, TimingChange } from "./compare/types.js";
export { CaptureError, type CaptureErrorCode } from "./error.js";
export type { CaptureOptions, CaptureProgress, SuiteOptions } from "./options.js";
export { type Accepted, acceptRecording } from "./recording/accept.js";
export { formatReport } from "./report/format.js";
export { type CapturePlan, findCaptureInputs, planCapture, runCapture } from "./run/capture.js";
export { type StarterOptions, writeStarterSuite } from "./suite/starter.js";
