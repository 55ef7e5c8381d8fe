// Starts a server: checks the options, loads the experts and then opens the port.
import {
  describeModel,
  type Holding,
  type Layout,
  layoutOf,
  type MoeModel,
  openCheckpoint,
  requireWeightRoom,
} from "@llmkit/expert-compute";
import { listen } from "../rpc/listen.js";
import { exposureWarnings } from "../rpc/security.js";
import { loadModel } from "./load-model.js";
import { type ExpertServer, serve } from "./serve.js";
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
  // A busy port is reported before the weights load, which can take minutes.
  await checkPortIsFree(host, port, "port");
  if (metricsPort !== undefined) await checkPortIsFree(host, metricsPort, "metricsPort");

  const { backend, held, info } = await loadModel(model, settings);
  const warnings = [...info.warnings, ...exposureWarnings(host, settings)];
  try {
    return await serve({ backend, held, info: { ...info, warnings } }, settings);
  } catch (error) {
    await backend.close();
    throw error;
  }
}

async function checkPortIsFree(host: string, port: number, option: string): Promise<void> {
  const listener = await listen(host, port, (socket) => socket.destroy(), option);
  await listener.close();
}
