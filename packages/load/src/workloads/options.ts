// Checks the options that say what one case sends. option-table.ts declares them.
import { type CheckedOptions, checkOptions, type OptionsOf, type OptionTable, paramsOf } from "@llmkit/core";
import { LoadError } from "../error.js";
import {
  customOptions,
  type DatasetName,
  DEFAULT_MULTI_TURNS,
  givenBlockSize,
  MAX_ROUND_REQUESTS,
  promptOptions,
  replayOptions,
  sharedPrefixOptions,
  sharegptOptions,
  workloadOptions,
} from "../option-table.js";

export type WorkloadOptions = OptionsOf<typeof workloadOptions>;

/** The options once they are checked, with their defaults, and with the workload named. */
export type WorkloadSettings = CheckedOptions<typeof workloadOptions> & {
  datasetName: DatasetName;
  numTurns: number;
};

export type FileWorkloadSettings = WorkloadSettings & { datasetPath: string };

/** The options that only one workload reads. */
const OPTIONS_BY_DATASET: Partial<Record<DatasetName, OptionTable>> = {
  "generated-shared-prefix": sharedPrefixOptions,
  sharegpt: sharegptOptions,
  trace: replayOptions,
  custom: customOptions,
};

export function readsFile({ datasetName, datasetPath }: WorkloadOptions): boolean {
  if (datasetName === undefined) return datasetPath !== undefined;
  return datasetName === "sharegpt" || datasetName === "custom" || isTrace(datasetName);
}

/** `mooncake` is a trace too, and is read as Mooncake's where its fields show no format. */
export function isTrace(datasetName: DatasetName): boolean {
  return datasetName === "trace" || datasetName === "mooncake";
}

/** Makes the checks that need no server and no file. */
export function checkWorkloadOptions(options: WorkloadOptions): void {
  const { datasetName, datasetPath } = options;
  const settings = settingsOf(options, datasetName ?? "random");
  if (readsFile(options) && !datasetPath) {
    throw LoadError.invalidOption("datasetPath", `must name the ${datasetName ?? "dataset"} file`);
  }
  if (datasetName === undefined && !readsFile(options)) refuseOtherWorkloadsOptions(settings);
}

/** Fills in the defaults, and checks the options against each other. */
export function settingsOf(options: WorkloadOptions, datasetName: DatasetName): WorkloadSettings {
  const checked = checkOptions(workloadOptions, options, LoadError);
  const numTurns = checked.numTurns ?? (datasetName === "multi-turn" ? DEFAULT_MULTI_TURNS : 1);
  if (numTurns > 1 && isTrace(datasetName)) {
    throw LoadError.invalidOption("numTurns", "must be 1 for a trace, which gives its own requests");
  }
  if (numTurns > 1 && checked.tokenizePrompt) {
    const problem = "cannot be used for conversations, whose replies come back as text";
    throw LoadError.invalidOption("tokenizePrompt", problem);
  }
  const maxPerGroup = Math.floor(MAX_ROUND_REQUESTS / checked.gspNumGroups);
  if (datasetName === "generated-shared-prefix" && checked.gspPromptsPerGroup > maxPerGroup) {
    const problem = `must be at most ${maxPerGroup} with ${checked.gspNumGroups} groups`;
    throw LoadError.invalidOption("gspPromptsPerGroup", problem);
  }
  return { ...checked, datasetName, numTurns, traceBlockSize: givenBlockSize(checked) };
}

/** A workload's `params`: its name, the options in its own table, and those that every workload has. */
export function workloadParams(ownOptions: OptionTable, settings: WorkloadSettings): Record<string, unknown> {
  return { dataset: settings.datasetName, ...paramsOf({ ...ownOptions, ...promptOptions }, settings) };
}

/** Whoever sets another workload's option and names no workload did not mean to measure `random`. */
function refuseOtherWorkloadsOptions(settings: Record<string, unknown>): void {
  for (const [datasetName, table] of Object.entries(OPTIONS_BY_DATASET)) {
    const changed = Object.keys(table).find((name) => settings[name] !== table[name].default);
    if (changed) {
      throw LoadError.invalidOption(
        changed,
        `is for the ${datasetName} dataset, but none is named, which means random`,
      );
    }
  }
}
