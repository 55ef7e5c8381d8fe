export type { LaunchableEngineName, LogLineClass } from "@llmkit/engines";
export { apiKeyOf, createMask, describeCommand, engineProgram } from "./command.js";
export { LauncherError, type LauncherErrorCode, type LauncherErrorOptions } from "./error.js";
export { launchServer, type Server } from "./launch.js";
export { classifyLogLine } from "./log/classify.js";
export type { LaunchOptions } from "./options.js";
export { type ProgramExit, type RunToEndOptions, runToEnd } from "./process/run-to-end.js";
export type { ServerExit } from "./stop.js";
