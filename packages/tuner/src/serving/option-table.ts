// Every option of tune-serving. --help loads this file, so it imports nothing heavy.
import {
  DAY_MS,
  decimal,
  duration,
  inGroup,
  integer,
  MAX_PORT,
  nonEmpty,
  oneOf,
  option,
  program,
  seedOption,
  text,
  toggle,
  word,
  wordsOf,
} from "@llmkit/core";
import { launchableEngineNames } from "@llmkit/engines";
import {
  DEFAULT_TRIAL_MS,
  MAX_IN_FLIGHT,
  MAX_REQUEST_RATE,
  orUnlimited,
  servingOptions,
  workloadOptions,
} from "@llmkit/load/option-table";
import {
  envOption,
  freshOption,
  MINUTE_MS,
  modelPath,
  startTimeoutOption,
  workDirOption,
} from "../shared-options.js";

/** An interval needs two pairs. */
export const MIN_PAIRS = 2;
/** The defaults, one flag set, and the fewest pairs. */
export const MIN_LAUNCHES = 2 + 2 * MIN_PAIRS;
/** How long a full load lasts, unless the options give it a length. */
export const DEFAULT_LOAD_MS = MINUTE_MS;

const serverOptions = {
  engine: option({
    type: oneOf(launchableEngineNames),
    help: "The engine to tune",
    defaultText: "none: the arguments after -- are the whole command",
    param: true,
  }),
  model: option({ type: modelPath, help: "The engine's model: a path, or a name on the hub", param: true }),
  program: option({
    type: nonEmpty(program),
    help: "The server's executable",
    defaultText: "the one on PATH",
  }),
  env: envOption,
  port: option({
    type: integer({ min: 1, max: MAX_PORT }),
    help: "The port that the server listens on",
    defaultText: "a free one, which {port} in a command stands for",
  }),
  healthPath: option({
    type: { ...word, placeholder: "path" },
    help: "The path that answers once the server is ready",
    defaultText: "the engine's, or /health",
  }),
  startTimeoutMs: startTimeoutOption,
  serverArgs: option({
    type: wordsOf(text),
    flag: "--",
    help: "Arguments that every launch gets",
    default: [],
  }),
};

const searchOptions = {
  vary: option({
    type: wordsOf({ ...text, placeholder: "name=values", isSecret: true }),
    help: "A flag or a variable to vary, as max-num-seqs=32,64, threads=4..16:4, OMP_NUM_THREADS=1,2, or a switch's name",
    defaultText: "the engine's own space",
  }),
  maxLaunches: option({
    type: integer({ min: MIN_LAUNCHES, max: 1000 }),
    help: "The most launches, counting the confirmation and the trials that are resumed",
    defaultText: "until the search converges",
  }),
  maxTimeMs: option({
    type: duration({ max: 7 * DAY_MS }),
    flag: "max-time",
    help: "The most time for this run, counting the confirmation",
  }),
  maxPairs: option({
    type: integer({ min: MIN_PAIRS, max: 100 }),
    help: "The most pairs of launches that confirm the gain; a clear result stops at 4",
    default: 8,
  }),
  seed: seedOption("Fixes the order of the trials, and the loads' lengths and arrivals", 42),
};

const loadOptions = {
  maxConcurrency: option({
    type: orUnlimited(integer({ min: 1, max: MAX_IN_FLIGHT })),
    help: "The most requests or conversations in progress at once",
    defaultText: "no limit",
  }),
  requestRate: option({
    type: orUnlimited(decimal({ min: 0.001, max: MAX_REQUEST_RATE })),
    help: "Requests a second; with --search-rate, the first rate to try",
    defaultText: "as fast as the concurrency allows",
  }),
  arrival: servingOptions.arrival,
  burstiness: servingOptions.burstiness,
  numPrompts: {
    ...servingOptions.numPrompts,
    help: "Requests or conversations in a full load",
    defaultText: "no limit",
  },
  durationMs: {
    ...servingOptions.durationMs,
    help: "How long a full load sends; requests in flight finish",
    defaultText: `${DEFAULT_LOAD_MS / 1000}, or ${DEFAULT_TRIAL_MS / 1000} for each rate, without --num-prompts`,
  },
  ttftMs: servingOptions.ttftMs,
  tpotMs: servingOptions.tpotMs,
  searchRate: {
    ...servingOptions.searchRate,
    help: "Maximise the highest request rate that meets the limits, and not goodput",
  },
  searchPercentile: servingOptions.searchPercentile,
  warmupRequests: servingOptions.warmupRequests,
  workers: servingOptions.workers,
};

const requestOptions = {
  backend: servingOptions.backend,
  servedModelName: {
    ...servingOptions.servedModelName,
    help: "The model name to send",
    defaultText: "the first listed",
  },
  tokenizer: servingOptions.tokenizer,
  apiKey: { ...servingOptions.apiKey, defaultText: "the one in the server's command" },
  headers: servingOptions.headers,
  timeoutMs: servingOptions.timeoutMs,
  temperature: servingOptions.temperature,
  extraRequestBody: servingOptions.extraRequestBody,
  ignoreEos: servingOptions.ignoreEos,
};

/** The options that go on to each load, as `bench-serving` takes them. */
export const trialLoadOptions = { ...loadOptions, ...workloadOptions, ...requestOptions };

export const servingTunerOptions = {
  ...inGroup("Server:", serverOptions),
  ...inGroup("Search:", searchOptions),
  ...inGroup("Load:", loadOptions),
  ...inGroup("Workload:", workloadOptions),
  ...inGroup("Requests:", requestOptions),
  ...inGroup("Run:", {
    workDir: workDirOption,
    fresh: freshOption,
    simulate: option({ type: toggle, help: "Show the whole flow with the simulator in the server's place" }),
  }),
};
