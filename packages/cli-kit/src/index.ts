export { metricFormatter, provenance } from "./case-text.js";
export { resultFlags, toolFlags } from "./command/common-flags.js";
export { type Command, type CommandDefinition, defineCommand, type GivenOptions } from "./command/define.js";
export type { Flag } from "./command/flag.js";
export { type ProgressUpdate, showProgress } from "./command/progress.js";
export type { CommandContext, Invocation } from "./command/run.js";
export { runTool, showPlan, type Tool, type ToolHooks } from "./command/tool.js";
export { exitCodes, FlagError, UsageError } from "./exit.js";
export { runApp } from "./main.js";
export { type LineFile, openLineFile } from "./outputs/line-file.js";
export {
  type CheckedOutput,
  type OutputFile,
  type OutputRequest,
  openOutput,
} from "./outputs/output-file.js";
export { type RankedContext, type Rendezvous, rankOptions, withRanks } from "./ranks.js";
export { hasFindings } from "./results-sink.js";
export { formatNumber, formatTable } from "./table.js";
export type { Output, Terminal } from "./terminal.js";
export { formatExpectedTime } from "./time-text.js";
