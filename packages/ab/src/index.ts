export type { AbPair, AbResult, AbSummary } from "@llmkit/results";
export { AbError, type AbErrorCode } from "./error.js";
export { abOptions } from "./option-table.js";
export type { AbOptions } from "./options.js";
export { runAb } from "./run.js";
export type { AbProgress, AbRun } from "./types.js";
