// Expands the swept options into cases, and works out what each case costs and whether it fits in memory.
import { formatBytes } from "@llmkit/core";
import {
  activationDtypeOf,
  ExpertError,
  type ExpertShape,
  flopsPerToken,
  type Holding,
  openCheckpoint,
  requireMemory,
  requireWeightRoom,
  type WeightFormat,
} from "@llmkit/expert-compute";
import { modelDefaults } from "@llmkit/expert-compute/option-table";
import { bytesPerElement } from "@llmkit/tensor";
import { DEFAULT_THREADS } from "../option-table.js";
import { MAX_MESSAGE_BYTES, MAX_TENSOR_BYTES } from "../rpc/limits.js";
import type { WorkerInfos } from "../rpc/metadata.js";
import { chooseHolding } from "./layer/holding.js";
import { type LayerSetup, setUpLayer } from "./layer/setup.js";
import { type BenchmarkSettings, benchmarkSettingsOf, type ExpertBenchmarkOptions } from "./settings.js";
import { connectWorkers, describeWorkers } from "./workers.js";

const MAX_CASES = 1000;

/** A request's bytes exist this many times in one process, between being sent and being collected as garbage. */
const COPIES_PER_SIDE = 4;

/** Each slot of a routed request carries a 32-bit expert id and a 32-bit weight. */
const ROUTING_BYTES_PER_SLOT = 8;

export interface PlannedCase extends ExpertShape, Holding {
  name: string;
  batchSize: number;
  numThreads: number;
  /** The experts that each token goes through. */
  topK: number;
  /** The requests of all repeats and of the warm-up. */
  requests: number;
  /** The work of those requests. */
  flops: number;
  /** The size of one request's tensor. */
  payloadBytes: number;
  /** An estimate of the memory that this process needs. */
  memoryBytes: number;
}

/** One value of each swept option. */
interface SweepPoint {
  hiddenSize: number;
  intermediateSize: number;
  dtype: WeightFormat;
  batchSize: number;
  numThreads: number;
}

type SweepAxes = { [Axis in keyof SweepPoint]: SweepPoint[Axis][] };

type CaseCost = Pick<PlannedCase, "topK" | "requests" | "flops" | "payloadBytes" | "memoryBytes">;

/** How a case's name shows each axis, in the order of the name. */
const axisLabels: Record<keyof SweepPoint, string> = {
  batchSize: "batch",
  numThreads: "threads",
  dtype: "dtype",
  hiddenSize: "hidden",
  intermediateSize: "intermediate",
};

/**
 * The cases that `runExpertBenchmark` would run, in order. Throws for bad options, a faulty checkpoint and sizes
 * that cannot fit. It asks `workers` for the model if none is given. Otherwise it asks no server, so in client mode
 * the run may choose other layers.
 */
export async function planExpertBenchmark(options: ExpertBenchmarkOptions = {}): Promise<PlannedCase[]> {
  const settings = benchmarkSettingsOf(options);
  const isModelUnknown = (settings.model ?? settings.weights ?? settings.hiddenSize) === undefined;
  let infos: WorkerInfos = [];
  if (settings.workers && isModelUnknown) {
    const workers = connectWorkers(settings);
    infos = await describeWorkers(workers, settings).finally(workers.close);
  }
  const { cases, layer } = await makePlan(settings, infos);
  if (layer && settings.weights) {
    // Opening a checkpoint checks the header of every tensor that would be loaded.
    const checkpoint = await openCheckpoint(settings.weights, layer.model, cases[0], settings.signal);
    await checkpoint.close();
  }
  return cases;
}

/** `layer` is absent where each request is one expert. */
export async function makePlan(
  settings: BenchmarkSettings,
  infos: WorkerInfos,
): Promise<{ cases: PlannedCase[]; layer?: LayerSetup }> {
  const isLayer = settings.asksForLayer || infos.length > 0;
  const layer = isLayer ? await setUpLayer(settings, infos) : undefined;
  const axes = axesOf(settings, layer);
  const cases = combinations(axes).map((point) => {
    const holding = layer
      ? chooseHolding({ ...layer, model: { ...layer.model, ...point } }, settings, infos)
      : { layers: [0], experts: [0] };
    const name = nameOf(point, axes, settings);
    return { name, ...point, ...holding, ...costOf(point, holding, settings, layer) };
  });
  return { cases, layer };
}

function axesOf(settings: BenchmarkSettings, layer: LayerSetup | undefined): SweepAxes {
  const shape = layer?.model ?? modelDefaults;
  // The first axis varies slowest. The weights' axes come first, so that each set of weights is made once.
  const axes: SweepAxes = {
    hiddenSize: settings.hiddenSize ?? [shape.hiddenSize],
    intermediateSize: settings.intermediateSize ?? [shape.intermediateSize],
    dtype: settings.dtype ?? [shape.dtype],
    batchSize: settings.batchSize,
    numThreads: settings.numThreads ?? [layer ? DEFAULT_THREADS.layer : DEFAULT_THREADS.expert],
  };
  if (settings.isClient && axes.intermediateSize.length > 1) {
    throw ExpertError.blameOption(
      "intermediateSize",
      "a client cannot sweep the intermediate size: the server fixes it",
    );
  }
  return axes;
}

function combinations(axes: SweepAxes): SweepPoint[] {
  const lists = Object.entries<unknown[]>(axes).map(([axis, values]) => ({ axis, values }));
  const count = lists.reduce((product, { values }) => product * values.length, 1);
  if (count > MAX_CASES) {
    const [longest] = lists.toSorted((a, b) => b.values.length - a.values.length);
    throw ExpertError.blameOption(longest.axis, `the lists make ${count} cases; the limit is ${MAX_CASES}`);
  }
  let points = [{}];
  for (const { axis, values } of lists) {
    points = points.flatMap((point) => values.map((value) => ({ ...point, [axis]: value })));
  }
  return points as SweepPoint[];
}

/** A name has the batch size and every other axis that varies. It gives the threads of all ranks together. */
function nameOf(point: SweepPoint, axes: SweepAxes, { ranks }: BenchmarkSettings): string {
  const values = { ...point, numThreads: point.numThreads * (ranks?.rankInfo.size ?? 1) };
  return (Object.keys(axisLabels) as (keyof SweepPoint)[])
    .filter((axis) => axis === "batchSize" || axes[axis].length > 1)
    .map((axis) => `${axisLabels[axis]}=${values[axis]}`)
    .join(" ");
}

function costOf(
  point: SweepPoint,
  holding: Holding,
  settings: BenchmarkSettings,
  layer: LayerSetup | undefined,
): CaseCost {
  const { batchSize, hiddenSize, dtype, numThreads } = point;
  const { isClient, numRequests } = settings;
  const { topK = 1, numExperts = 1 } = layer?.model ?? {};
  const payloadBytes = batchSize * hiddenSize * bytesPerElement(activationDtypeOf(dtype));

  // A v1 reply holds every slot's output, and is the largest message.
  const hasOutputPerSlot = layer?.protocol === "v1" && !settings.bareWorker;
  const tensorBytes = hasOutputPerSlot ? payloadBytes * topK : payloadBytes;
  const routingBytes = layer ? ROUTING_BYTES_PER_SLOT * topK * batchSize : 0;
  checkMessageSize(point, tensorBytes + routingBytes);

  let weightBytes = 0;
  if (!isClient) {
    checkOwnServers(point, holding, settings);
    weightBytes = requireWeightRoom(point, holding.layers.length * holding.experts.length, settings);
  }
  // Only v2 sums in the worker. The other protocols move each token once for each of its experts.
  const requestBytes = layer?.protocol === "v2" ? payloadBytes : payloadBytes * topK;
  const inFlight = Math.min(numThreads, numRequests);
  const sides = isClient ? 1 : 2;
  const memoryBytes = weightBytes + inFlight * requestBytes * COPIES_PER_SIDE * sides;
  requireMemory(memoryBytes, `sending ${inFlight} x ${formatBytes(requestBytes)} at once`, "numThreads");

  const requests = settings.warmup + settings.repeat * numRequests;
  const slots = (requests * batchSize * topK * holding.experts.length) / numExperts;
  return { topK, requests, flops: slots * flopsPerToken(point), payloadBytes, memoryBytes };
}

function checkMessageSize({ batchSize, hiddenSize, dtype }: SweepPoint, messageBytes: number): void {
  if (messageBytes <= MAX_TENSOR_BYTES) return;
  const maxTokens = Math.floor(MAX_TENSOR_BYTES / (messageBytes / batchSize));
  const problem = `a batch of ${batchSize} x ${hiddenSize} ${dtype} values takes ${formatBytes(messageBytes)}`;
  const limit = `a message of ${formatBytes(MAX_MESSAGE_BYTES)} holds at most ${maxTokens} tokens`;
  throw ExpertError.blameOption("batchSize", `${problem}; ${limit}`);
}

/** Refuses now what this process's servers would refuse in the middle of a sweep. */
function checkOwnServers({ dtype }: SweepPoint, { experts }: Holding, settings: BenchmarkSettings): void {
  const { kernel, numWorkers } = settings;
  if (kernel === "avx512-bf16" && dtype !== "bf16") {
    throw ExpertError.invalidOption("kernel", `is avx512-bf16, which cannot run ${dtype}`);
  }
  if (numWorkers > experts.length) {
    const problem = `must be at most the ${experts.length} experts, got ${numWorkers}`;
    throw ExpertError.invalidOption("numWorkers", problem);
  }
}
