export { apiKeyOf, createMask, describeCommand } from "./command.js";
export { LauncherError, type LauncherErrorCode } from "./error.js";
export { launchServer, type Server } from "./launch.js";
export { classifyLogLine, type LogLineClass } from "./log/classify.js";
export type { LaunchOptions } from "./options.js";
export { type Engine, engineProgram } from "./presets.js";
export { type ProgramExit, type RunToEndOptions, runToEnd } from "./process/run-to-end.js";
export type { ServerExit } from "./stop.js";
