export { formatBytes, formatRanges, rankPath } from "@llmkit/system";
export type { CommandModule, InferredOptionTypes } from "yargs";
export { metricShower, provenance } from "./case-text.js";
export { type CommandContext, type ErrorPolicy, runCommand } from "./command.js";
export { withExamples } from "./examples.js";
export { exitCodes, UsageError } from "./exit.js";
export {
  assignment,
  decimal,
  type Flag,
  flag,
  integer,
  jsonObject,
  listOf,
  oneOf,
  type Parser,
  path,
  pathOrName,
  program,
  ranges,
  repeatedFlag,
  seconds,
  sharedFlags,
  size,
  toggle,
  word,
} from "./flags.js";
export { runApp } from "./main.js";
export { type LineFile, openLineFile } from "./outputs/line-file.js";
export { type OutputFile, type OutputRequest, openOutput } from "./outputs/output-file.js";
export { type RankContext, rankFlags, runAsRank } from "./ranks.js";
export { hasFindings, openSink, type Presenter, type ResultSink, type SinkOptions } from "./results-sink.js";
export { openTerminal } from "./standard-streams.js";
export { formatNumber, formatTable } from "./table.js";
export type { Output, Terminal } from "./terminal.js";
