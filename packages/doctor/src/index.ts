export { DoctorError, type DoctorErrorCode } from "./error.js";
export { runDoctor } from "./run.js";
export type { Check, CheckGroup, CheckStatus, DoctorOptions, DoctorResult } from "./types.js";
