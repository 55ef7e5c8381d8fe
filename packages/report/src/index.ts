export { ReportError, type ReportErrorCode } from "./error.js";
export { type ReportFormat, type ReportOptions, renderReport } from "./report.js";
export type { ReportInput } from "./runs.js";
