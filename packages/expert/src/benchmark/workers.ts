// The servers that a benchmark measures: ones that it starts itself, or ones that are already running.
import { isLoopback } from "@llmkit/core";
import { checkBackendOptions, ExpertError, type Holding, type MoeModel } from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";
import { createExpertClient, type ExpertClient } from "../client/client.js";
import { MAX_QUEUE } from "../option-table.js";
import type { WorkerInfos } from "../rpc/metadata.js";
import type { ExpertServer } from "../server/serve.js";
import { serveModel } from "../server/server.js";
import { type ExpertServerOptions, serverSettingsOf } from "../server/settings.js";
import { parseAddress } from "../value-types.js";
import { splitEvenly } from "./layer/owners.js";
import type { BenchmarkSettings } from "./settings.js";

/** Experts that are called without gRPC have no `stats`. */
export type OwnServer = Pick<ExpertServer, "info" | "failure"> & Partial<Pick<ExpertServer, "stats">>;

export interface Workers {
  /** One for each worker. */
  clients: ExpertClient[];
  /** The servers in this process. Client mode has none. */
  ownServers: OwnServer[];
  isSecure: boolean;
  warnings: Warning[];
  close(): Promise<void>;
}

/** How to reach a server that listens on every interface. */
const loopbackByWildcard = new Map([
  ["0.0.0.0", "127.0.0.1"],
  ["::", "::1"],
]);

export function connectWorkers(settings: BenchmarkSettings): Workers {
  const { host, port, workers, apiKey } = settings;
  // The option table has checked that each worker's address parses.
  const addresses = workers?.flatMap((address) => parseAddress(address) ?? []) ?? [{ host, port }];
  const clients = addresses.map((address) => createExpertClient({ ...settings, ...address }));
  const isSecure = Boolean(settings.tls || settings.tlsCa || settings.insecure);

  const warnings: Warning[] = [];
  const leavesMachine = addresses.some((address) => !isLoopback(address.host));
  if (apiKey !== undefined && !isSecure && leavesMachine) {
    const message = "the token crosses the network without TLS, so others on it can read it";
    warnings.push({ code: "exposed", severity: "note", message });
  }
  const close = async (): Promise<void> => {
    for (const client of clients) client.close();
  };
  return { clients, ownServers: [], isSecure, warnings, close };
}

/**
 * Asks the workers of a layer what they hold, and gives an empty list where one expert is to be measured.
 * A server of many experts is measured as a layer, unless the user asked for v0.
 */
export async function describeWorkers(
  { clients }: Workers,
  settings: BenchmarkSettings,
): Promise<WorkerInfos> {
  const { signal } = settings;
  if (settings.asksForLayer) return Promise.all(clients.map((client) => client.describe({ signal })));
  if (settings.protocol === "v0") return [];
  try {
    const info = await clients[0].describe({ signal });
    return info && info.numExperts > 1 ? [info] : [];
  } catch (error) {
    // A server that knows only v0 may answer an unknown method in any way.
    if (error instanceof ExpertError && error.code === "connection-failed") return [];
    throw error;
  }
}

/** Starts servers that share the experts and the compute threads. Only the first takes the ports that were given. */
export async function startWorkers(
  model: MoeModel,
  holding: Holding,
  maxCallsInFlight: number,
  settings: BenchmarkSettings,
): Promise<Workers> {
  const { numWorkers, onProgress } = settings;
  const { layers } = holding;
  const isSecure = settings.tlsCert !== undefined;
  const computeThreads = Math.max(1, Math.floor(checkBackendOptions(settings).threads / numWorkers));
  const maxQueue = queueLimit(settings, maxCallsInFlight);

  const clients: ExpertClient[] = [];
  const ownServers: ExpertServer[] = [];
  const close = async (): Promise<void> => {
    for (const client of clients) client.close();
    await Promise.all(ownServers.map((server) => server.close()));
  };

  const total = layers.length * holding.experts.length;
  let loadedBefore = 0;
  const onLoad = (done: number): void => {
    // Each server starts by reporting 0, which for a later server repeats the last report of the one before.
    const isRepeated = done === 0 && loadedBefore > 0;
    if (total > 1 && !isRepeated) onProgress?.({ phase: "loading", done: loadedBefore + done, total });
  };

  try {
    onProgress?.({ phase: "starting-server", port: settings.port });
    for (const experts of splitEvenly(holding.experts, numWorkers)) {
      const isFirst = ownServers.length === 0;
      const serverSettings = serverSettingsOf({
        ...ownServerOptions(model, { layers, experts }, settings),
        computeThreads,
        maxQueue,
        port: isFirst ? settings.port : 0,
        metricsPort: isFirst ? settings.metricsPort : undefined,
        onLoad,
      });
      const server = await serveModel(model, serverSettings);
      ownServers.push(server);
      loadedBefore += layers.length * experts.length;
      const client = createExpertClient({
        ...settings,
        host: loopbackByWildcard.get(server.host) ?? server.host,
        port: server.port,
        // The certificate is this process's own, so it is accepted whatever name it is for.
        tls: false,
        tlsCa: undefined,
        insecure: isSecure,
      });
      clients.push(client);
    }
    onProgress?.({ phase: "server-started", port: ownServers[0].port });
    return { clients, ownServers, isSecure, warnings: [], close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** The benchmark's options, with one value in place of each list. The weights' format comes with the model itself. */
export function ownServerOptions(
  model: MoeModel,
  holding: Holding,
  settings: BenchmarkSettings,
): ExpertServerOptions {
  const { hiddenSize, intermediateSize, dtype, topK } = model;
  return { ...settings, ...holding, hiddenSize, intermediateSize, dtype, weightFormat: undefined, topK };
}

function queueLimit({ maxQueue, isMaxQueueGiven }: BenchmarkSettings, maxCallsInFlight: number): number {
  if (isMaxQueueGiven) return maxQueue;
  // The queue has room for twice the calls, since the next can arrive before the server has seen the last one close.
  return Math.max(maxQueue, Math.min(MAX_QUEUE, 2 * maxCallsInFlight));
}
