// Expands the swept options into cases, and works out what each case costs and whether it fits in memory.
import { formatBytes } from "@llmkit/core";
import {
  checkKernelRuns,
  describeModel,
  ExpertError,
  type ExpertShape,
  flopsPerToken,
  type Holding,
  type MoeModel,
  openCheckpoint,
  requireMemory,
  requireWeightRoom,
  shapeOf,
} from "@llmkit/expert-compute";
import { bytesPerElement } from "@llmkit/tensor";
import { MAX_MESSAGE_BYTES, MAX_TENSOR_BYTES } from "../rpc/limits.js";
import type { WorkerInfos } from "../rpc/metadata.js";
import { chooseHolding } from "./layer/holding.js";
import { findModel, type LayerSetup, setUpLayer } from "./layer/setup.js";
import { type BenchmarkSettings, benchmarkSettingsOf, type ExpertBenchmarkOptions } from "./settings.js";
import { type LoadPoint, type ModelVariant, sweepOf } from "./sweep.js";
import { connectWorkers, describeWorkers } from "./workers.js";

/** A request's bytes exist this many times in one process, between being sent and being collected as garbage. */
const COPIES_PER_SIDE = 4;

/** Each slot of a routed request carries a 32-bit expert id and a 32-bit weight. */
const ROUTING_BYTES_PER_SLOT = 8;

export interface PlannedCase extends ExpertShape, Holding, LoadPoint {
  name: string;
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

/** The cases that share one set of weights. */
export interface ModelPlan {
  model: MoeModel;
  cases: PlannedCase[];
}

type CaseCost = Pick<PlannedCase, "topK" | "requests" | "flops" | "payloadBytes" | "memoryBytes">;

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
  const { models } = await makePlan(settings, infos);
  if (settings.weights) {
    // Opening a checkpoint checks the header of every tensor that would be loaded.
    const [{ model, cases }] = models;
    const checkpoint = await openCheckpoint(settings.weights, model, cases[0], settings.signal);
    await checkpoint.close();
  }
  return models.flatMap(({ cases }) => cases);
}

/** `layer` is absent where each request is one expert. */
export async function makePlan(
  settings: BenchmarkSettings,
  infos: WorkerInfos,
): Promise<{ models: ModelPlan[]; layer?: LayerSetup }> {
  const isLayer = settings.asksForLayer || infos.length > 0;
  const { variants, loads, nameOf } = sweepOf(settings, isLayer);
  const layer = isLayer ? await setUpLayer(settings, infos, variants[0]) : undefined;
  const modelOf = async (variant: ModelVariant): Promise<MoeModel> => {
    if (!layer) return describeModel(variant);
    // Setting up the layer has read the first variant's config or checkpoint already.
    return variant === variants[0] ? layer.model : findModel(settings, infos, variant);
  };
  const models: ModelPlan[] = [];
  for (const variant of variants) {
    const model = await modelOf(variant);
    const holding = layer
      ? chooseHolding({ ...layer, model }, settings, infos)
      : { layers: [0], experts: [0] };
    const cases = loads.map((load) => ({
      name: nameOf(variant, load),
      ...shapeOf(model),
      ...load,
      ...holding,
      ...costOf({ ...model, ...load }, holding, settings, layer),
    }));
    models.push({ model, cases });
  }
  return { models, layer };
}

function costOf(
  point: ExpertShape & LoadPoint,
  holding: Holding,
  settings: BenchmarkSettings,
  layer: LayerSetup | undefined,
): CaseCost {
  const { batchSize, hiddenSize, dtype, numThreads } = point;
  const { isClient, numRequests } = settings;
  const { topK = 1, numExperts = 1 } = layer?.model ?? {};
  const payloadBytes = batchSize * hiddenSize * bytesPerElement(dtype);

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

function checkMessageSize(
  { batchSize, hiddenSize, dtype }: ExpertShape & LoadPoint,
  messageBytes: number,
): void {
  if (messageBytes <= MAX_TENSOR_BYTES) return;
  const maxTokens = Math.floor(MAX_TENSOR_BYTES / (messageBytes / batchSize));
  const problem = `a batch of ${batchSize} x ${hiddenSize} ${dtype} values takes ${formatBytes(messageBytes)}`;
  const limit = `a message of ${formatBytes(MAX_MESSAGE_BYTES)} holds at most ${maxTokens} tokens`;
  throw ExpertError.blameOption("batchSize", `${problem}; ${limit}`);
}

/** Refuses now what this process's servers would refuse in the middle of a sweep. */
function checkOwnServers(shape: ExpertShape, { experts }: Holding, settings: BenchmarkSettings): void {
  const { kernel, numWorkers } = settings;
  if (kernel) checkKernelRuns(kernel, shape);
  if (numWorkers > experts.length) {
    const problem = `must be at most the ${experts.length} experts, got ${numWorkers}`;
    throw ExpertError.invalidOption("numWorkers", problem);
  }
}
