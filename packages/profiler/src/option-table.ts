// The options of a sweep and of a sizing plan. --help loads this file, so it imports nothing heavy.
import {
  type DecimalBounds,
  decimal,
  duration,
  GIB,
  inGroup,
  integer,
  oneOf,
  option,
  path,
  pathOrName,
  program,
  repeatOption,
  size,
  TIB,
  toggle,
  type ValueType,
  word,
} from "@llmkit/core";
import { targetOptions } from "@llmkit/load/option-table";
import { kvDtypes, weightDtypes } from "@llmkit/model/option-table";

const METHODS = ["server", "aiconfigurator", "roofline"] as const;
const SWEEPS = ["decode", "prefill", "both"] as const;
const ROUTINGS = ["round-robin", "random"] as const;

/** The backends that aiconfigurator has figures for, by its own names. The first is the default. */
export const AICONFIGURATOR_BACKENDS: readonly string[] = ["trtllm", "vllm", "sglang"];
export const DEFAULT_PYTHON = "python3";
export const DEFAULT_TIMEOUT_MINUTES = 30;
/** A fit through more points would cost seconds, and add nothing to a smooth surface. */
export const MAX_SURFACE_POINTS = 150;

const gpuCount = integer({ min: 1, max: 4096 });
const requestCount = integer({ min: 1, max: 1e6 });
const seed = integer({ min: 0, max: 2 ** 32 });
const targetMs = decimal({ min: 0.001, max: 1e9 });

/** A number of percent, typed with or without its sign. */
function percentage(bounds: DecimalBounds): ValueType<number> {
  const number = decimal(bounds);
  return {
    ...number,
    placeholder: "percent",
    expects: "a percentage, such as 5 or 5%",
    parse: (text) => number.parse(text.replace(/%$/, "")),
  };
}

/** A number from 0 to 1, which may also be typed as a percentage. */
const share: ValueType<number> = {
  ...decimal({ min: 0, max: 1 }),
  placeholder: "share",
  expects: "a share, such as 0.6 or 60%",
  parse(text) {
    const number = decimal().parse(text.replace(/%$/, ""));
    return number !== undefined && text.endsWith("%") ? number / 100 : number;
  },
};

const workDir = option({ type: path, help: "The profile's folder", default: "profile" });

const gridOptions = inGroup("Sweep:", {
  method: option({
    type: oneOf(METHODS),
    help: "Measure a server, or estimate with aiconfigurator or a roofline",
    default: "server",
  }),
  sweep: option({
    type: oneOf(SWEEPS),
    help: "The phase to profile; a plan needs both",
    default: "decode",
  }),
  workDir,
  model: option({
    type: word,
    help: "The served name; for an estimate, a folder, a config.json or a name on the hub",
  }),
  numGpus: option({
    type: gpuCount,
    help: "GPUs in one replica",
    defaultText: "the server's, or one a rank",
  }),
  attentionDpSize: option({
    type: gpuCount,
    help: "Ranks that each attend to their own requests",
    defaultText: "the server's, or 1",
  }),
  maxKvTokens: option({
    type: integer({ min: 1, max: 1e12 }),
    help: "The KV capacity over all ranks, in tokens",
    defaultText: "the server's, or estimated",
  }),
  maxContextLength: option({
    type: integer({ min: 1, max: 1e8 }),
    help: "The longest context, in tokens",
    defaultText: "the server's or the config's",
  }),
  maxRunningRequests: option({
    type: requestCount,
    help: "The most requests that a replica runs at once",
    defaultText: "the server's, stated or found",
  }),
  interpolationGranularity: option({
    type: integer({ min: 2, max: 64 }),
    help: "Points along each axis of the decode sweep",
    default: 6,
  }),
  prefillGranularity: option({
    type: integer({ min: 3, max: 256 }),
    help: "Points along the prefill sweep",
    default: 16,
  }),
  osl: option({
    type: integer({ min: 2, max: 100_000 }),
    help: "Output tokens of a decode request",
    default: 500,
  }),
  targetError: option({
    type: percentage({ min: 0, max: 100 }),
    help: "Sweep adaptively, until the leave-one-out error is this low",
  }),
  maxPoints: option({
    type: integer({ min: 6, max: MAX_SURFACE_POINTS }),
    help: "Sweep adaptively, with at most this many decode points",
  }),
  fresh: option({ type: toggle, help: "Do not resume an unfinished sweep" }),
});

const serverOptions = inGroup("Server:", {
  baseUrl: { ...targetOptions.baseUrl, aliases: ["url"], help: "The server to measure" },
  apiKey: targetOptions.apiKey,
  inheritedApiKey: targetOptions.inheritedApiKey,
  backend: option({
    type: word,
    help: `The server's route, as in bench-serving; for aiconfigurator, one of ${AICONFIGURATOR_BACKENDS.join(", ")}`,
  }),
  tokenizer: option({
    type: pathOrName,
    help: "The tokenizer that makes the prompts' lengths exact",
    defaultText: "the server's",
  }),
  simulate: option({ type: toggle, help: "Measure a built-in simulated server" }),
  timeoutMs: option({
    type: duration(),
    flag: "timeout",
    help: "How long a request may go without a token",
    defaultText: `${DEFAULT_TIMEOUT_MINUTES}m`,
  }),
  // A fixed default would let a run find an earlier run's prompts in the cache.
  seed: option({ type: seed, help: "Fixes the decode prompts", defaultText: "a new one each run" }),
  repeat: { ...repeatOption, help: "Times to measure each point" },
});

const estimateOptions = inGroup("Estimates:", {
  gpu: option({
    type: word,
    help: "The roofline's GPU, such as h200; for a server, the GPU's name in the profile",
  }),
  gpuMemoryBytes: option({
    type: size({ min: GIB, max: 4 * TIB }),
    flag: "gpu-memory",
    help: "The roofline GPU's memory, such as 141GiB",
  }),
  gpuBandwidth: option({
    type: decimal({ min: 1, max: 1e6 }),
    help: "The roofline GPU's memory bandwidth, in GB/s",
  }),
  gpuTflops: option({
    type: decimal({ min: 0.1, max: 1e6 }),
    help: "The roofline GPU's dense 16-bit TFLOP/s",
  }),
  weightDtype: option({
    type: oneOf(weightDtypes),
    help: "The weights' format",
    defaultText: "the config's",
  }),
  kvDtype: option({ type: oneOf(kvDtypes), help: "The KV cache's dtype", defaultText: "the config's" }),
  system: option({ type: word, help: "aiconfigurator's system, such as h200_sxm" }),
  backendVersion: option({
    type: word,
    help: "aiconfigurator's version of the backend",
    defaultText: "its current one",
  }),
  tensorParallelSize: option({
    type: gpuCount,
    help: "aiconfigurator's tensor-parallel size",
    defaultText: "what --num-gpus leaves",
  }),
  pipelineParallelSize: option({
    type: gpuCount,
    help: "aiconfigurator's pipeline-parallel size",
    default: 1,
  }),
  moeTpSize: option({
    type: gpuCount,
    help: "aiconfigurator's tensor-parallel size for the experts",
    defaultText: "1",
  }),
  moeEpSize: option({
    type: gpuCount,
    help: "aiconfigurator's expert-parallel size",
    defaultText: "all GPUs",
  }),
  python: option({
    type: program,
    help: "The Python that has aiconfigurator",
    defaultText: DEFAULT_PYTHON,
  }),
});

export const profileOptions = { ...gridOptions, ...serverOptions, ...estimateOptions };

export const sizingOptions = {
  workDir,
  requestRate: option({
    type: decimal({ min: 0.0001, max: 1e7 }),
    help: "Requests a second, arriving at random",
    isRequired: true,
    param: true,
  }),
  isl: option({
    type: integer({ min: 1, max: 1e8 }),
    help: "Input tokens of a request",
    isRequired: true,
    param: true,
  }),
  osl: option({
    type: integer({ min: 2, max: 1e6 }),
    help: "Output tokens of a request",
    isRequired: true,
    param: true,
  }),
  ttftMs: option({
    type: targetMs,
    help: "The target for the time to the first token",
    isRequired: true,
    param: true,
  }),
  itlMs: option({
    type: targetMs,
    aliases: ["tpot-ms"],
    help: "The target for a request's time per output token",
    isRequired: true,
    param: true,
  }),
  percentile: option({
    type: percentage({ min: 50, max: 99.9 }),
    help: "The share of requests that must meet each target",
    default: 95,
    param: true,
  }),
  prefixHitRate: option({
    type: share,
    help: "The share of each prompt that is in the prefix cache",
    default: 0,
    param: true,
  }),
  routing: option({
    type: oneOf(ROUTINGS),
    help: "How requests are spread over the replicas",
    default: "round-robin",
    param: true,
  }),
  prefillGpus: option({
    type: gpuCount,
    help: "GPUs in a prefill replica",
    defaultText: "the profile's",
    param: true,
  }),
  decodeGpus: option({
    type: gpuCount,
    help: "GPUs in a decode replica",
    defaultText: "the profile's",
    param: true,
  }),
  maxRunningRequests: option({
    type: requestCount,
    help: "The most requests that a replica runs at once",
    defaultText: "the profile's",
    param: true,
  }),
  seed: option({ type: seed, help: "Fixes the simulated arrivals", default: 1 }),
};
