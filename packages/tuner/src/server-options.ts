// The options that become the server's flags. They stand apart from the rest of the option table because each
// engine's adapter is written in terms of them, and the table in turn takes each engine's defaults from the adapters.
import {
  type CheckedOptions,
  decimal,
  integer,
  nonEmpty,
  option,
  path,
  program,
  toggle,
  word,
} from "@llmkit/core";

const MAX_TOKENS = 1e9;

export const poolSize = integer({ min: 128, max: MAX_TOKENS });

export const serverOptions = {
  python: option({
    type: nonEmpty(program),
    help: "The Python that has the engine installed",
    defaultText: "python3",
  }),
  program: option({
    type: nonEmpty(program),
    help: "The engine's executable",
    defaultText: "the one on PATH",
  }),
  tensorParallelSize: option({
    type: integer({ min: 1, max: 1024 }),
    help: "GPUs that the model is split over",
    default: 1,
    param: true,
  }),
  maxTotalTokens: option({
    type: poolSize,
    help: "Tokens in the KV pool; a trial fails if the server keeps fewer",
    default: 40_000,
    param: true,
  }),
  maxRunningRequests: option({
    type: integer({ min: 1, max: 4096 }),
    help: "Requests served at once",
    default: 32,
  }),
  chunkedPrefillSize: option({
    type: integer({ min: 1, max: MAX_TOKENS }),
    help: "The most prompt tokens in one prefill step",
    default: 4096,
  }),
  memFractionStatic: option({
    type: decimal({ above: 0, max: 1 }),
    help: "The share of GPU memory for the weights and the KV pool",
  }),
  cpuThreads: option({ type: integer({ min: 1, max: 4096 }), help: "Threads for the experts on the CPU" }),
  attentionBackend: option({ type: nonEmpty(word), help: "The engine's attention backend" }),
  trustRemoteCode: option({
    type: toggle,
    help: "Let the server run the Python code that comes with the model, with your rights",
  }),
  ktMethod: option({ type: nonEmpty(word), help: "The format of the experts on the CPU" }),
  weightsPath: option({
    type: nonEmpty(path),
    help: "The folder with the weights of the experts on the CPU",
    defaultText: "the model's folder",
  }),
  numaNodes: option({
    type: integer({ min: 1, max: 256 }),
    help: "CPU thread pools, one for each NUMA node",
  }),
  ktGpuPrefillThreshold: option({
    type: integer({ min: 0, max: MAX_TOKENS }),
    help: "A prefill batch of this many tokens loads a whole layer of experts onto the GPU; 0 turns that off",
  }),
  watchdogTimeout: option({
    type: integer({ min: 1, max: 1e9 }),
    help: "Seconds after which the server's watchdog ends a step",
  }),
  disableSharedExpertsFusion: option({
    type: toggle,
    help: "Keep the shared experts apart from the routed ones; --no-disable-shared-experts-fusion turns it off",
  }),
  ktEnableDynamicExpertUpdate: option({
    type: toggle,
    help: "Let the server change which experts are on the GPU; --no-kt-enable-dynamic-expert-update turns it off",
  }),
};

export type ServerSettings = CheckedOptions<typeof serverOptions>;
export type ServerOptionName = keyof typeof serverOptions;
