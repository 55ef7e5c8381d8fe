export type { CheckGroup, CheckStatus, DoctorCheck, DoctorResult } from "@llmkit/results";
export { DoctorError, type DoctorErrorCode } from "./error.js";
export { doctorOptions } from "./option-table.js";
export { runDoctor } from "./run.js";
export { wasTried } from "./run-checks.js";
export type { DoctorOptions, DoctorProgress } from "./types.js";
