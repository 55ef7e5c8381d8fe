export { ReportError, type ReportErrorCode } from "./error.js";
export { type ReportFormat, reportOptions } from "./option-table.js";
export { type ReportOptions, renderReport } from "./report.js";
export type { ReportInput, UnreadableInput } from "./run-types.js";
