import { cpus } from "node:os";
import { packageVersions } from "@llmkit/core";
import {
  type Backend,
  checkBackendOptions,
  describeModel,
  type Holding,
  type Layout,
  type Model,
  openBackend,
  openCheckpoint,
  requireWeightRoom,
  seededSource,
  WEIGHTS_GENERATOR,
} from "@llmkit/expert-compute";
import { cacheBytes, usableCpus } from "@llmkit/system";
import { manifestUrl } from "../assets.js";
import { listen } from "../rpc/listen.js";
import type { ServerInfo } from "../rpc/metadata.js";
import { exposureWarnings } from "../rpc/security.js";
import { Held } from "./held.js";
import { checkServerOptions, type ExpertServerOptions, holdingOf, type ServerSettings } from "./options.js";
import { type ExpertServer, type Loaded, serve } from "./serve.js";

export interface PlannedServer extends Layout, Holding {
  /** Estimated. */
  memoryBytes: number;
}

/** What `startExpertServer` would hold. Throws for bad options, a faulty checkpoint and sizes that cannot fit. */
export async function planExpertServer(options: ExpertServerOptions = {}): Promise<PlannedServer> {
  checkServerOptions(options);
  const model = await describeModel(options);
  const holding = holdingOf(model, options);
  const memoryBytes = requireWeightRoom(model, holding.layers.length * holding.experts.length, options);
  if (options.weights !== undefined)
    await (await openCheckpoint(options.weights, model, holding, options.signal)).close();
  return { ...layoutOf(model), ...holding, memoryBytes };
}

/** Serves experts over gRPC in protocols v0, v1 and v2. The port opens once the weights are ready. */
export async function startExpertServer(options: ExpertServerOptions = {}): Promise<ExpertServer> {
  return serveModel(await describeModel(options), options);
}

export async function serveModel(model: Model, options: ExpertServerOptions): Promise<ExpertServer> {
  const settings = checkServerOptions(options);
  const holding = holdingOf(model, options);
  // A busy port is reported before the weights load, which can take minutes.
  for (const [option, port] of Object.entries({ port: settings.port, metricsPort: options.metricsPort })) {
    if (port !== undefined)
      await (await listen(settings.host, port, (socket) => socket.destroy(), option)).close();
  }
  const backend = await openBackend(options);
  try {
    return await serve(await load(backend, model, holding, settings, options), settings, options);
  } catch (error) {
    await backend.close();
    throw error;
  }
}

async function load(
  backend: Backend,
  model: Model,
  holding: Holding,
  { host, seed }: ServerSettings,
  options: ExpertServerOptions,
): Promise<Loaded> {
  const { weights, numaNode, signal } = options;
  const source =
    weights === undefined ? seededSource(model, seed) : await openCheckpoint(weights, model, holding, signal);
  const held = new Held(model);
  const expert = await held.load(backend, source, holding, options).finally(source.close);
  const info: ServerInfo = {
    ...{ ...layoutOf(model), ...holding, ...expert },
    weights: weights === undefined ? { generator: WEIGHTS_GENERATOR, seed } : undefined,
    backend: backend.name,
    device: backend.device,
    computeThreads: backend.computeThreads,
    numaNode,
    merge: options.merge ?? true,
    version: packageVersions(manifestUrl)["@llmkit/expert"],
    cpu: cpus()[0]?.model.trim() ?? "unknown",
    usableCpus: usableCpus(),
    cacheBytes:
      backend.device === "cpu" ? cacheBytes(checkBackendOptions(options).placement?.cpus) : undefined,
    warnings: [...backend.warnings, ...model.warnings, ...exposureWarnings(host, options)],
  };
  return { backend, held, info };
}

function layoutOf({ hiddenSize, intermediateSize, dtype, numExperts, topK, moeLayers }: Model): Layout {
  return { hiddenSize, intermediateSize, dtype, numExperts, topK, moeLayers };
}
