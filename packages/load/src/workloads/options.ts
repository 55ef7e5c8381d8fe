import { LoadError } from "../error.js";

export const datasetNames = [
  "random",
  "random-ids",
  "generated-shared-prefix",
  "sharegpt",
  "custom",
  "mooncake",
  "multi-turn",
] as const;

export type DatasetName = (typeof datasetNames)[number];

/** What to send. Lengths are in tokens, and a prompt's length includes what the server adds around it. */
export interface WorkloadOptions {
  /** Left out, it is `random` without a `datasetPath`, and with one is recognised from the file's content. */
  datasetName?: DatasetName;
  /** The file for `sharegpt`, `custom` and `mooncake`. The other workloads ignore it. */
  datasetPath?: string;
  /** The longest prompt of `random`, `random-ids` and `multi-turn`. Default 1024. */
  randomInputLen?: number;
  /** Their longest output. Default 1024. */
  randomOutputLen?: number;
  /** Their lengths are uniform from this share of the longest up to it, so 1 fixes them. Default 0. */
  randomRangeRatio?: number;
  /** Distinct system prompts of `generated-shared-prefix`. Default 64. */
  gspNumGroups?: number;
  /** Requests that share each system prompt. Default 16. */
  gspPromptsPerGroup?: number;
  /** The shared part of a prompt. Default 2048. */
  gspSystemPromptLen?: number;
  /** The part of a prompt that is its own. Default 128. */
  gspQuestionLen?: number;
  /** Default 256. */
  gspOutputLen?: number;
  /** As `randomRangeRatio`, for the three lengths above. Default 1. */
  gspRangeRatio?: number;
  /** The output length of every `sharegpt` request. Default: that of the recorded reply. */
  sharegptOutputLen?: number;
  /** Leaves out `sharegpt` turns whose prompt and output together are longer. Default: no limit. */
  sharegptContextLen?: number;
  /** Multiplies a trace's times: 2 replays it at half speed. Default 1. */
  mooncakeSlowdownFactor?: number;
  /** The tokens that one of a trace's `hash_ids` stands for. Default 512. */
  mooncakeBlockSize?: number;
  /** Turns in a conversation; for a file, at most this many. Default 4 for `multi-turn`, otherwise 1. */
  numTurns?: number;
  /** The output length of `custom` rows that give none. Default 256. */
  outputLen?: number;
  /** Sends token ids in place of text. Needs a tokenizer. Default false. */
  tokenizePrompt?: boolean;
}

/** What each option is when left out. */
export const workloadDefaults = {
  randomInputLen: 1024,
  randomOutputLen: 1024,
  randomRangeRatio: 0,
  gspNumGroups: 64,
  gspPromptsPerGroup: 16,
  gspSystemPromptLen: 2048,
  gspQuestionLen: 128,
  gspOutputLen: 256,
  gspRangeRatio: 1,
  mooncakeSlowdownFactor: 1,
  mooncakeBlockSize: 512,
  outputLen: 256,
  tokenizePrompt: false,
};
Object.freeze(workloadDefaults);

export type Settings = WorkloadOptions &
  typeof workloadDefaults & { datasetName: DatasetName; numTurns: number };

export type FileSettings = Settings & { datasetPath: string };

/** SGLang's `--num-prompts`. */
export const DEFAULT_COUNT = 1000;

/** The longest context on offer, and a prompt that still fits in memory many times over. */
export const MAX_TOKENS = 10_000_000;

/** A round of shared-prefix requests is shuffled in memory, at four bytes each. */
const MAX_ROUND = 10_000_000;

const wholeRanges = {
  randomInputLen: [1, MAX_TOKENS],
  randomOutputLen: [1, MAX_TOKENS],
  gspNumGroups: [1, MAX_ROUND],
  gspPromptsPerGroup: [1, MAX_ROUND],
  gspSystemPromptLen: [0, MAX_TOKENS],
  gspQuestionLen: [1, MAX_TOKENS],
  gspOutputLen: [1, MAX_TOKENS],
  sharegptOutputLen: [1, MAX_TOKENS],
  sharegptContextLen: [1, MAX_TOKENS],
  mooncakeBlockSize: [1, MAX_TOKENS],
  numTurns: [1, 1000],
  outputLen: [1, MAX_TOKENS],
} as const;

const realRanges = {
  randomRangeRatio: [0, 1],
  gspRangeRatio: [0, 1],
  mooncakeSlowdownFactor: [0, 1e6],
} as const;

export function invalidOption(option: keyof WorkloadOptions, problem: string): LoadError {
  return new LoadError("invalid-option", `${option} ${problem}`, { option });
}

export function readsFile({ datasetName, datasetPath }: WorkloadOptions): boolean {
  if (datasetName === undefined) return datasetPath !== undefined;
  return datasetName === "sharegpt" || datasetName === "custom" || datasetName === "mooncake";
}

/** The checks that need no server and no file. */
export function checkWorkloadOptions(options: WorkloadOptions): void {
  const { datasetName } = options;
  if (datasetName !== undefined && !datasetNames.includes(datasetName)) {
    throw invalidOption(
      "datasetName",
      `must be one of ${datasetNames.join(", ")}, got ${JSON.stringify(datasetName)}`,
    );
  }
  checkRanges(options, wholeRanges, "a whole number", Number.isInteger);
  checkRanges(options, realRanges, "a number", Number.isFinite);
  if (readsFile(options) && !options.datasetPath) {
    throw invalidOption("datasetPath", `must name the ${datasetName ?? "dataset"} file`);
  }
  if (datasetName === undefined && !readsFile(options)) checkNothingIgnored(options);
  settingsOf(options, datasetName ?? "random");
}

/** Fills in the defaults, and checks the options against each other. */
export function settingsOf(options: WorkloadOptions, datasetName: DatasetName): Settings {
  const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  const numTurns = options.numTurns ?? (datasetName === "multi-turn" ? 4 : 1);
  const settings: Settings = { ...workloadDefaults, ...given, datasetName, numTurns };
  if (numTurns > 1 && datasetName === "mooncake") {
    throw invalidOption("numTurns", "must be 1 for a mooncake trace, whose rows are single requests");
  }
  if (numTurns > 1 && settings.tokenizePrompt) {
    throw invalidOption(
      "tokenizePrompt",
      "cannot be used for conversations, whose replies come back as text",
    );
  }
  const most = Math.floor(MAX_ROUND / settings.gspNumGroups);
  if (datasetName === "generated-shared-prefix" && settings.gspPromptsPerGroup > most) {
    throw invalidOption("gspPromptsPerGroup", `must be at most ${most} with ${settings.gspNumGroups} groups`);
  }
  return settings;
}

/** A workload's `params`: its name, the named options, and those that every workload has. */
export function paramsOf(settings: Settings, ...names: (keyof Settings)[]): Record<string, unknown> {
  const applying = [...names, "numTurns", "tokenizePrompt"] as const;
  return {
    dataset: settings.datasetName,
    ...Object.fromEntries(
      applying.filter((name) => settings[name] !== undefined).map((name) => [name, settings[name]]),
    ),
  };
}

function checkRanges(
  options: WorkloadOptions,
  ranges: Partial<Record<keyof WorkloadOptions, readonly [number, number]>>,
  kind: string,
  isKind: (value: unknown) => boolean,
): void {
  for (const [name, [min, max]] of Object.entries(ranges)) {
    const option = name as keyof WorkloadOptions;
    const value = options[option] as number | undefined;
    if (value === undefined || (isKind(value) && value >= min && value <= max)) continue;
    throw invalidOption(option, `must be ${kind} from ${min} to ${max}, got ${value}`);
  }
}

/** Whoever sets another workload's option and names no workload did not mean to measure `random`. */
function checkNothingIgnored(options: WorkloadOptions): void {
  const owners = {
    gsp: "generated-shared-prefix",
    sharegpt: "sharegpt",
    mooncake: "mooncake",
    output: "custom",
  };
  const defaults: WorkloadOptions = workloadDefaults;
  for (const option of Object.keys({ ...wholeRanges, ...realRanges }) as (keyof WorkloadOptions)[]) {
    const owner = Object.entries(owners).find(([start]) => option.startsWith(start))?.[1];
    if (owner && options[option] !== undefined && options[option] !== defaults[option]) {
      throw invalidOption(option, `is for the ${owner} dataset, but none is named, which means random`);
    }
  }
}
