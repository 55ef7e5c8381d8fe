// The options of a sweep and of a sizing plan. --help loads this file, so it imports nothing heavy.
import {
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
  word,
} from "@llmkit/core";
import { targetOptions } from "@llmkit/load/option-table";
import { kvDtypes, revisionOption, weightDtypes } from "@llmkit/model/option-table";
import {
  demandOptions,
  gpuCount,
  percentage,
  requestCount,
  stepTokensOption,
} from "@llmkit/sizing/option-table";

const METHODS = ["server", "aiconfigurator", "roofline"] as const;
const SWEEPS = ["decode", "prefill", "both"] as const;

/** The backends that aiconfigurator has figures for, by its own names. The first is the default. */
export const AICONFIGURATOR_BACKENDS: readonly string[] = ["trtllm", "vllm", "sglang"];
export const DEFAULT_PYTHON = "python3";
export const DEFAULT_TIMEOUT_MINUTES = 30;
/** A fit through more points would cost seconds, and add nothing to a smooth surface. */
export const MAX_SURFACE_POINTS = 150;

const seed = integer({ min: 0, max: 2 ** 32 });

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
  revision: revisionOption,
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
  ...demandOptions,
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
  stepTokens: {
    ...stepTokensOption,
    help: "Cut prompts into chunks that share steps of this many tokens with decoding, as vLLM does",
    defaultText: "whole prompts, while decoding pauses",
  },
};
