export { DoctorError, type DoctorErrorCode } from "./error.js";
export { doctorOptions } from "./option-table.js";
export { runDoctor } from "./run.js";
export type { Check, CheckGroup, CheckStatus, DoctorOptions, DoctorProgress, DoctorResult } from "./types.js";
