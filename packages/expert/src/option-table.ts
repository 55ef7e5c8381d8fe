// Every option of the server, the client and the benchmark. The three tables at the end are made of smaller ones,
// because the command works out from those which flags each mode ignores.
import {
  decimal,
  duration,
  indexRanges,
  inGroup,
  integer,
  listOf,
  MAX_PORT,
  type Option,
  oneOf,
  option,
  path,
  repeatOption,
  seedOption,
  toggle,
  word,
} from "@llmkit/core";
import { backendOptions, modelOptions } from "@llmkit/expert-compute/option-table";
import { bearerToken, hostName, routingSource, workerAddress } from "./value-types.js";

export const protocols = ["v0", "v1", "v2"] as const;
export type Protocol = (typeof protocols)[number];

/** The defaults that depend on the kind of run. */
export const DEFAULT_THREADS = { expert: 4, layer: 1 };
export const DEFAULT_LAYER_PROTOCOL: Protocol = "v2";
export const DEFAULT_SKEW = 1;
/** Expert Kit's controller numbers its instances from 1. */
export const DEFAULT_V2_INSTANCE_ID = "1";

/** V8 optimises the transport after some thousand calls, which saves about half a millisecond of each. */
export const DEFAULT_MODEL_WARMUP_MS = 3000;
/** Only requests faster than this get that warm-up, since half a millisecond is lost in the time of slower ones. */
export const FAST_REQUEST_MS = 10;

export const MAX_QUEUE = 1_000_000;

const LAYER_GROUP = "Layers:";
const NETWORK_GROUP = "Across machines:";

const portNumber = integer({ min: 0, max: MAX_PORT });

/** A workload option that takes a list, each value of which becomes a case. */
function sweep<Value>(entry: Option<Value>): Option<Value[], Value | readonly Value[]> {
  const { type, help, defaultText } = entry;
  // A list drops repeated values, because two cases with the same params could not be told apart.
  return { type: listOf(type, { isUnique: true }), help: `${help}; a list sweeps`, defaultText, param: true };
}

/** The threads describe the server and not the workload, so they are a param only where they tell cases apart. */
const threadSweep: Option<number[], number | readonly number[]> = {
  ...sweep(backendOptions.computeThreads),
  param: undefined,
};

const addressOptions = {
  host: option({
    type: hostName,
    help: "The address to listen on (0.0.0.0 for every interface), or of the server to measure",
    default: "localhost",
  }),
  port: option({
    type: portNumber,
    help: "The server's port; 0 lets the server pick a free one",
    default: 50051,
  }),
};

const seedOptions = {
  seed: seedOption("Fixes the seeded weights, the inputs and their order"),
};

/** What both a server and its clients are given. */
const credentialOptions = {
  apiKey: option({
    type: bearerToken,
    help: "A bearer token for the server to demand and the client to send",
    group: NETWORK_GROUP,
  }),
  instanceId: option({
    type: word,
    help: "The instance id to send in v1 and v2, where v2 takes only a number; a server that is given it refuses any other",
    defaultText: `${DEFAULT_V2_INSTANCE_ID} in v2`,
    group: LAYER_GROUP,
  }),
};

const bareWorkerOptions = inGroup(LAYER_GROUP, {
  bareWorker: option({
    type: toggle,
    help: "Speak v1 as an Expert Kit worker does, with one expert for each token, and not as its controller",
    default: false,
  }),
});

const holdingOptions = {
  layers: option({
    type: indexRanges,
    help: "The layers to hold or to measure, such as 0-3,8",
    defaultText: "all for a server, and enough to outgrow the CPU's caches for a benchmark",
  }),
  experts: option({
    type: indexRanges,
    help: "The experts to hold or to measure in each layer",
    defaultText: "all",
    param: true,
  }),
};

/** The options that only a process with a server in it reads. */
export const servingOptions = {
  ...backendOptions,
  merge: option({
    type: toggle,
    help: "Run waiting requests together in one pass; --no-merge turns it off",
    default: true,
  }),
  maxQueue: option({
    type: integer({ min: 1, max: MAX_QUEUE }),
    help: "The most requests in the server at once; it answers more with a busy error",
    default: 1024,
  }),
  ...inGroup(NETWORK_GROUP, {
    tlsCert: option({ type: path, help: "Serve with TLS, using this certificate chain in PEM" }),
    tlsKey: option({ type: path, help: "The private key of the server's certificate, in PEM" }),
    metricsPort: option({
      type: portNumber,
      help: "Serve Prometheus metrics at /metrics on this port; 0 picks a free one",
    }),
    drainMs: option({
      type: duration({ min: 0 }),
      flag: "drain-timeout",
      help: "How long a stopping server waits for the requests in progress",
      default: 30_000,
    }),
  }),
};

/** The options that only a client of a separate server reads. */
export const trustOptions = inGroup(NETWORK_GROUP, {
  tls: option({ type: toggle, help: "Connect with TLS, and trust the usual certificate authorities" }),
  tlsCa: option({
    type: path,
    help: "Connect with TLS, and trust the authority or the server certificate in this PEM file",
  }),
  insecure: option({ type: toggle, help: "Connect with TLS, and accept any certificate" }),
});

const requestOptions = {
  timeoutMs: option({
    type: duration(),
    flag: "timeout",
    help: "How long to wait for each reply; the server also drops a request after that",
    default: 60_000,
  }),
  modelName: option({
    type: word,
    help: "The model name that starts each expert id in v1",
    default: "model",
    group: LAYER_GROUP,
  }),
};

/** Giving any of these makes each request a whole routed layer, and not one expert. */
export const layerOptions = inGroup(LAYER_GROUP, {
  model: modelOptions.model,
  revision: modelOptions.revision,
  weights: modelOptions.weights,
  numExperts: option({ ...modelOptions.numExperts, default: undefined, param: true }),
  numLayers: modelOptions.numLayers,
  topK: option({ ...modelOptions.topK, default: undefined, param: true }),
  routing: option({
    type: routingSource,
    help: "How tokens choose experts: uniform, skewed, or a file of recorded tokens or of counts for each expert",
    defaultText: "uniform, or skewed with --skew",
    param: true,
  }),
  skew: option({
    type: decimal({ min: 0, max: 4 }),
    help: "The Zipf exponent of skewed routing",
    defaultText: String(DEFAULT_SKEW),
    param: true,
  }),
  ...holdingOptions,
  workers: option({
    type: listOf(workerAddress, { maxLength: 1024 }),
    help: "Running servers to spread the layer over; this implies client mode",
  }),
  numWorkers: option({
    type: integer({ min: 1, max: 256 }),
    help: "Servers to start in this process, which share the experts and the compute threads",
    default: 1,
  }),
});

/** The options of `startExpertServer`. */
export const serverOptions = {
  ...addressOptions,
  ...modelOptions,
  ...holdingOptions,
  ...seedOptions,
  ...servingOptions,
  ...credentialOptions,
  ...bareWorkerOptions,
};

/** The options of `createExpertClient`. */
export const clientOptions = {
  ...addressOptions,
  ...requestOptions,
  ...trustOptions,
  ...credentialOptions,
};

/** The options of `runExpertBenchmark`. */
export const benchmarkOptions = {
  mode: option({
    type: oneOf(["both", "client"]),
    help: "Start a server in this process, or measure a running one",
    defaultText: "both, or client with --workers",
  }),
  inProcess: option({
    type: toggle,
    help: "Call the kernels directly, as an engine with its own CPU experts does, and skip gRPC",
    default: false,
  }),
  ...addressOptions,
  batchSize: option({
    ...sweep({ type: integer({ min: 1, max: 2 ** 31 - 1 }), help: "Tokens in a request" }),
    default: [32],
  }),
  hiddenSize: sweep(modelOptions.hiddenSize),
  intermediateSize: sweep(modelOptions.intermediateSize),
  dtype: sweep(modelOptions.dtype),
  weightFormat: sweep(modelOptions.weightFormat),
  ...layerOptions,
  protocol: option({
    type: oneOf(protocols),
    help: "The Expert Kit protocol to send; v1 and v2 make each request a layer",
    defaultText: `${DEFAULT_LAYER_PROTOCOL} for a layer, v0 for one expert`,
    group: LAYER_GROUP,
  }),
  numThreads: sweep({
    type: integer({ min: 1, max: 4096 }),
    help: "Requests in flight at once",
    defaultText: `${DEFAULT_THREADS.expert} for one expert, ${DEFAULT_THREADS.layer} for a layer`,
  }),
  numRequests: option({
    type: integer({ min: 1, max: 1e9 }),
    help: "Timed requests in each repeat",
    default: 100,
    param: true,
  }),
  warmup: option({
    type: integer({ min: 1, max: 1e6 }),
    help: "Untimed requests before each case",
    default: 5,
  }),
  warmupMs: option({
    type: duration({ min: 0 }),
    flag: "warmup-time",
    help: `How long the warm-up goes on if a request takes under ${FAST_REQUEST_MS} ms, so that V8 has compiled the transport`,
    defaultText: `${DEFAULT_MODEL_WARMUP_MS / 1000}s with --model or --weights, unless --warmup is given; otherwise 0`,
  }),
  repeat: repeatOption,
  verify: option({
    type: toggle,
    help: "Check every answer against a float64 reference; --no-verify skips the time that this takes",
    default: true,
  }),
  ...seedOptions,
  ...requestOptions,
  ...servingOptions,
  computeThreads: threadSweep,
  ...trustOptions,
  ...credentialOptions,
  ...bareWorkerOptions,
};
