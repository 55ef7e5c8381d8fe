import { formatBytes } from "@llmkit/core";
import {
  type ExpertShape,
  flopsPerToken,
  type Holding,
  openCheckpoint,
  requireMemory,
  requireWeightRoom,
} from "@llmkit/expert-compute";
import { bytesPerElement } from "@llmkit/tensor";
import {
  checkChoice,
  checkDType,
  checkInteger,
  expertDefaults,
  integerOption,
  invalidOption,
} from "../options.js";
import { MAX_TENSOR_BYTES } from "../rpc/limits.js";
import { checkServerOptions } from "../server/options.js";
import { chooseHolding, countOwnWorkers, type Infos, type LayerSetup, setUpLayer } from "./layer/setup.js";
import { type ExpertBenchmarkOptions, isClientRun, isLayerRun } from "./options.js";
import { ownRequests, ownShare } from "./share.js";
import { askWorkers, connectWorkers, workerAddresses } from "./workers.js";

const MAX_CASES = 1000;
// A request's bytes are alive this many times over, in one process, between sending and collection.
const COPIES_PER_SIDE = 4;

export interface PlannedCase extends ExpertShape, Holding {
  name: string;
  batchSize: number;
  numThreads: number;
  /** Experts a token. */
  topK: number;
  /** Over all repeats, warm-up included; like `flops`. */
  requests: number;
  flops: number;
  /** Of one request's tensor. */
  payloadBytes: number;
  /** Estimated, for this process. */
  memoryBytes: number;
}

type Point = Pick<PlannedCase, keyof typeof labels>;

/**
 * The cases that `runExpertBenchmark` would run, in order. Throws for bad options, a faulty checkpoint and sizes
 * that cannot fit. It asks `workers` for the model if none is given. Otherwise it asks no server, so in client mode
 * the run may choose other layers.
 */
export async function planExpertBenchmark(given: ExpertBenchmarkOptions = {}): Promise<PlannedCase[]> {
  const options = ownShare(given);
  checkBenchmarkOptions(options);
  const isUnknown = (options.model ?? options.weights ?? options.hiddenSize) === undefined;
  const workers = options.workers && isUnknown ? connectWorkers(options) : undefined;
  const infos = workers ? await askWorkers(workers, options).finally(workers.close) : [];
  const { cases, setup } = await makePlan(options, infos);
  if (setup && options.weights)
    await (await openCheckpoint(options.weights, setup.model, cases[0], options.signal)).close();
  return cases;
}

export function checkBenchmarkOptions(options: ExpertBenchmarkOptions): void {
  const mode = options.mode && checkChoice("mode", options.mode, ["both", "client"]);
  if (options.workers && mode === "both") throw invalidOption("workers", "workers applies to client mode");
  const isClient = isClientRun(options);
  checkServerOptions(
    isClient ? { ...options, numaNode: undefined, tlsCert: undefined, tlsKey: undefined } : options,
  );
  for (const name of ["timeoutMs", "numRequests", "warmup", "repeat"] as const) integerOption(options, name);
  if (isClient) workerAddresses(options);
}

export async function makePlan(
  options: ExpertBenchmarkOptions,
  infos: Infos,
): Promise<{ cases: PlannedCase[]; setup?: LayerSetup }> {
  const setup = isLayerRun(options) || infos.length > 0 ? await setUpLayer(options, infos) : undefined;
  const defaults = { ...expertDefaults, ...(setup && { ...setup.model, numThreads: 1 }) };
  const sizes = (name: "hiddenSize" | "intermediateSize" | "batchSize" | "numThreads"): number[] =>
    listOf(name, options[name] ?? defaults[name]).map((value) => checkInteger(name, value));
  // The weights' options vary slowest, so that each set of weights is made once.
  const axes = {
    hiddenSize: sizes("hiddenSize"),
    intermediateSize: sizes("intermediateSize"),
    dtype: listOf("dtype", options.dtype ?? defaults.dtype).map(checkDType),
    batchSize: sizes("batchSize"),
    numThreads: sizes("numThreads"),
  };
  if (isClientRun(options) && axes.intermediateSize.length > 1)
    throw invalidOption(
      "intermediateSize",
      "a client cannot sweep the intermediate size: the server fixes it",
    );

  const cases = combinations<Point>(axes).map((point) => {
    const whole = { ...point, numThreads: point.numThreads * (options.ranks?.rankInfo.size ?? 1) };
    const name = (Object.keys(labels) as (keyof Point)[])
      .filter((axis) => axis === "batchSize" || axes[axis].length > 1)
      .map((axis) => `${labels[axis]}=${whole[axis]}`)
      .join(" ");
    const holding = setup
      ? chooseHolding({ ...setup, model: { ...setup.model, ...point } }, options, infos)
      : { layers: [0], experts: [0] };
    return { name, ...point, ...holding, ...costOf(point, holding, options, setup) };
  });
  return { cases, setup };
}

function costOf(
  point: Point,
  holding: Holding,
  options: ExpertBenchmarkOptions,
  setup?: LayerSetup,
): Omit<PlannedCase, "name" | keyof Point | keyof Holding> {
  const { batchSize, hiddenSize, dtype, numThreads } = point;
  const { topK = 1, numExperts = 1 } = setup?.model ?? {};
  const payloadBytes = batchSize * hiddenSize * bytesPerElement(dtype);
  // Only v2 sums in the worker.
  const copies = setup?.protocol === "v2" ? 1 : topK;
  const messageBytes =
    payloadBytes * (setup?.protocol === "v1" && !options.bareWorker ? topK : 1) +
    (setup ? 8 * topK * batchSize : 0);
  if (messageBytes > MAX_TENSOR_BYTES) {
    const most = Math.floor(MAX_TENSOR_BYTES / (messageBytes / batchSize));
    const problem = `a batch of ${batchSize} x ${hiddenSize} ${dtype} values takes ${formatBytes(messageBytes)}`;
    throw invalidOption("batchSize", `${problem}; a message of 100 MiB holds at most ${most} tokens`);
  }
  const hostsServer = !isClientRun(options);
  if (hostsServer && options.kernel === "avx512-bf16" && dtype !== "bf16")
    throw invalidOption("kernel", `kernel is avx512-bf16, which cannot run ${dtype}`);
  if (hostsServer) countOwnWorkers(options, holding);
  const weights = hostsServer
    ? requireWeightRoom(point, holding.layers.length * holding.experts.length, options)
    : 0;
  const timed = ownRequests(options);
  const inFlight = Math.min(numThreads, timed);
  const memoryBytes = weights + inFlight * copies * payloadBytes * COPIES_PER_SIDE * (hostsServer ? 2 : 1);
  requireMemory(
    memoryBytes,
    `sending ${inFlight} x ${formatBytes(copies * payloadBytes)} at once`,
    "numThreads",
  );

  const requests = integerOption(options, "warmup") + integerOption(options, "repeat") * timed;
  const slots = (requests * batchSize * topK * holding.experts.length) / numExperts;
  return { topK, requests, flops: slots * flopsPerToken(point), payloadBytes, memoryBytes };
}

const labels = {
  batchSize: "batch",
  numThreads: "threads",
  dtype: "dtype",
  hiddenSize: "hidden",
  intermediateSize: "intermediate",
};

/** Without duplicates: two cases with the same parameters could not be told apart. */
function listOf<Value>(option: string, value: Value | readonly Value[]): Value[] {
  const list = [...new Set([value].flat() as Value[])];
  if (list.length === 0) throw invalidOption(option, `${option} is an empty list`);
  return list;
}

function combinations<Point extends object>(axes: { [Axis in keyof Point]: Point[Axis][] }): Point[] {
  const entries = Object.entries<unknown[]>(axes);
  const count = entries.reduce((product, [, values]) => product * values.length, 1);
  if (count > MAX_CASES) {
    const [longest] = entries.toSorted(([, a], [, b]) => b.length - a.length)[0];
    throw invalidOption(longest, `the lists make ${count} cases; the limit is ${MAX_CASES}`);
  }
  return entries.reduce(
    (points, [axis, values]) =>
      points.flatMap((point) => values.map((value) => ({ ...point, [axis]: value }))),
    [{} as Point],
  );
}
