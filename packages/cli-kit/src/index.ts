export { formatBytes, formatRanges } from "@llmkit/core";
export { rankPath } from "@llmkit/ranks";
export type { CommandModule, InferredOptionTypes } from "yargs";
export { metricShower, provenance } from "./case-text.js";
export { resultFlags, toolFlags } from "./command/common-flags.js";
export { type Command, type CommandDefinition, defineCommand, type GivenOptions } from "./command/define.js";
export { defaultTextOf, placeholderOf } from "./command/flag-text.js";
export { type ProgressUpdate, showProgress } from "./command/progress.js";
export { runTool, showPlan, type Tool, type ToolHooks } from "./command/tool.js";
export type { Flag as CommandFlag } from "./command/yargs-flags.js";
export { type CommandContext, type ErrorPolicy, runCommand } from "./command.js";
export { withExamples } from "./examples.js";
export { exitCodes, FlagError, UsageError } from "./exit.js";
export { runApp } from "./main.js";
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
} from "./old/flags.js";
export { type RankContext, rankFlags, runAsRank } from "./old/ranks.js";
export { type LineFile, openLineFile } from "./outputs/line-file.js";
export { type OutputFile, type OutputRequest, openOutput } from "./outputs/output-file.js";
export { type RankedContext, rankOptions, withRanks } from "./ranks.js";
export { hasFindings, openSink, type Presenter, type ResultSink, type SinkOptions } from "./results-sink.js";
export { openTerminal } from "./standard-streams.js";
export { formatNumber, formatTable } from "./table.js";
export type { Output, Terminal } from "./terminal.js";
