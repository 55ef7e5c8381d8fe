export { formatBytes } from "@llmkit/system";
export type { CommandModule, InferredOptionTypes } from "yargs";
export { type CommandContext, type ErrorPolicy, runCommand } from "./command.js";
export { exitCodes, UsageError } from "./exit.js";
export { type Flag, flag, integer, listOf, oneOf, type Parser, seconds, sharedFlags, word } from "./flags.js";
export { runApp } from "./main.js";
export { openSink, type Presenter, type ResultSink, type SinkOptions } from "./results-sink.js";
export { formatNumber, formatTable } from "./table.js";
export type { Output, Terminal } from "./terminal.js";
