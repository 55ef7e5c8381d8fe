// Starts a server: checks the options, loads the experts and then opens the port.
import { cpus } from "node:os";
import { packageVersions } from "@llmkit/core";
import {
  type Backend,
  checkBackendOptions,
  describeModel,
  type Holding,
  type Layout,
  type MoeModel,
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
import { HeldExperts } from "./held-experts.js";
import { type ExpertServer, type LoadedModel, serve } from "./serve.js";
import { type ExpertServerOptions, holdingOf, type ServerSettings, serverSettingsOf } from "./settings.js";

export interface PlannedServer extends Layout, Holding {
  /** An estimate of the memory that the weights take. */
  memoryBytes: number;
}

/** What `startExpertServer` would hold. Throws for bad options, a faulty checkpoint and sizes that cannot fit. */
export async function planExpertServer(options: ExpertServerOptions = {}): Promise<PlannedServer> {
  const settings = serverSettingsOf(options);
  const model = await describeModel(settings);
  const holding = holdingOf(model, settings);
  const memoryBytes = requireWeightRoom(model, holding.layers.length * holding.experts.length, settings);
  if (settings.weights !== undefined) {
    // Opening a checkpoint checks the header of every tensor that would be loaded.
    const checkpoint = await openCheckpoint(settings.weights, model, holding, settings.signal);
    await checkpoint.close();
  }
  return { ...layoutOf(model), ...holding, memoryBytes };
}

/** Serves experts over gRPC in protocols v0, v1 and v2. The port opens once the weights are ready. */
export async function startExpertServer(options: ExpertServerOptions = {}): Promise<ExpertServer> {
  const settings = serverSettingsOf(options);
  return serveModel(await describeModel(settings), settings);
}

export async function serveModel(model: MoeModel, settings: ServerSettings): Promise<ExpertServer> {
  const { host, port, metricsPort } = settings;
  const holding = holdingOf(model, settings);
  // A busy port is reported before the weights load, which can take minutes.
  await checkPortIsFree(host, port, "port");
  if (metricsPort !== undefined) await checkPortIsFree(host, metricsPort, "metricsPort");

  const backend = await openBackend(settings);
  try {
    const loaded = await loadModel(backend, model, holding, settings);
    return await serve(loaded, settings);
  } catch (error) {
    await backend.close();
    throw error;
  }
}

async function checkPortIsFree(host: string, port: number, option: string): Promise<void> {
  const listener = await listen(host, port, (socket) => socket.destroy(), option);
  await listener.close();
}

async function loadModel(
  backend: Backend,
  model: MoeModel,
  holding: Holding,
  settings: ServerSettings,
): Promise<LoadedModel> {
  const { weights, seed, signal } = settings;
  const source =
    weights === undefined ? seededSource(model, seed) : await openCheckpoint(weights, model, holding, signal);
  const held = new HeldExperts(model);
  const expert = await held.load(backend, source, holding, settings).finally(source.close);
  const isOnCpu = backend.device === "cpu";
  const info: ServerInfo = {
    ...layoutOf(model),
    ...holding,
    ...expert,
    weights: weights === undefined ? { generator: WEIGHTS_GENERATOR, seed } : undefined,
    backend: backend.name,
    device: backend.device,
    computeThreads: backend.computeThreads,
    numaNode: settings.numaNode,
    merge: settings.merge,
    version: packageVersions(manifestUrl)["@llmkit/expert"],
    cpu: cpus()[0]?.model.trim() ?? "unknown",
    usableCpus: usableCpus(),
    cacheBytes: isOnCpu ? cacheBytes(checkBackendOptions(settings).placement?.cpus) : undefined,
    warnings: [...backend.warnings, ...model.warnings, ...exposureWarnings(settings.host, settings)],
  };
  return { backend, held, info };
}

function layoutOf({ hiddenSize, intermediateSize, dtype, numExperts, topK, moeLayers }: MoeModel): Layout {
  return { hiddenSize, intermediateSize, dtype, numExperts, topK, moeLayers };
}
