export { AbError, type AbErrorCode } from "./error.js";
export type { AbOptions, AbPair, AbProgress, AbResult, AbRun } from "./options.js";
export { runAb } from "./run.js";
