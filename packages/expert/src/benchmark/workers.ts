// The servers that a benchmark measures: its own, or others'.

import { isLoopback } from "@llmkit/core";
import { checkBackendOptions, ExpertError, type Holding, type Model } from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";
import { createExpertClient, type ExpertClient } from "../client/client.js";
import { expertDefaults, integerOption, invalidOption } from "../options.js";
import { checkHost } from "../rpc/listen.js";
import type { ExpertServer } from "../server/serve.js";
import { serveModel } from "../server/server.js";
import { countOwnWorkers, type Infos, shareOut } from "./layer/setup.js";
import { type ExpertBenchmarkOptions, isLayerRun } from "./options.js";

const MAX_WORKERS = 1024;

export interface Workers {
  clients: ExpertClient[];
  /** In `both` mode. */
  own: ExpertServer[];
  isSecure: boolean;
  warnings: Warning[];
  close(): Promise<void>;
}

export function workerAddresses(options: ExpertBenchmarkOptions): { host: string; port: number }[] {
  const { workers, host = expertDefaults.host } = options;
  if (!workers) return [{ host: checkHost(host), port: integerOption(options, "port") }];
  if (workers.length === 0 || workers.length > MAX_WORKERS || new Set(workers).size < workers.length)
    throw invalidOption("workers", `workers must be 1 to ${MAX_WORKERS} different addresses`);
  return workers.map((address) => {
    const [, name, port] = /^(\[.+\]|[^:/]+):(\d{1,5})$/.exec(address) ?? [];
    if (Number(port) >= 1 && Number(port) <= 65_535)
      return { host: checkHost(name, "workers"), port: Number(port) };
    throw invalidOption(
      "workers",
      `workers must be addresses such as node1:50051, got ${JSON.stringify(address)}`,
    );
  });
}

export function connectWorkers(options: ExpertBenchmarkOptions): Workers {
  const addresses = workerAddresses(options);
  const clients = addresses.map((address) => createExpertClient({ ...options, ...address }));
  const isSecure = Boolean(options.tls || options.tlsCa || options.insecure);
  const leaks = options.apiKey !== undefined && !isSecure && !addresses.every(({ host }) => isLoopback(host));
  return {
    ...{ clients, own: [], isSecure },
    warnings: leaks
      ? [
          {
            code: "exposed",
            message: "the token crosses the network without TLS, so others on it can read it",
          },
        ]
      : [],
    close: async () => void clients.map((client) => client.close()),
  };
}

/** Nothing, where one expert is to be measured. A server of many experts gets a layer, unless v0 was asked for. */
export async function askWorkers({ clients }: Workers, options: ExpertBenchmarkOptions): Promise<Infos> {
  if (isLayerRun(options)) return Promise.all(clients.map((client) => client.describe(options)));
  if (options.protocol === "v0") return [];
  const info = await clients[0].describe(options).catch((error) => {
    // A server of v0 alone may answer an unknown method in any way.
    if (!(error instanceof ExpertError) || error.code !== "connection-failed") throw error;
    return undefined;
  });
  return info && info.numExperts > 1 ? [info] : [];
}

/** They share the experts and the compute threads. Only the first takes the ports that were given. */
export async function startWorkers(
  model: Model,
  holding: Holding,
  mostInFlight: number,
  options: ExpertBenchmarkOptions,
): Promise<Workers> {
  const { onProgress } = options;
  const shares = shareOut(holding.experts, countOwnWorkers(options, holding));
  const [clients, own]: [ExpertClient[], ExpertServer[]] = [[], []];
  const close = async (): Promise<void> => {
    for (const client of clients) client.close();
    await Promise.all(own.map((server) => server.close()));
  };
  const common = {
    ...{ ...options, ...model, layers: holding.layers },
    computeThreads: Math.max(1, Math.floor(checkBackendOptions(options).threads / shares.length)),
    // Twice the requests, since a lane's next can arrive before the server has seen its last one close.
    maxQueue: options.maxQueue ?? Math.max(expertDefaults.maxQueue, Math.min(1e6, 2 * mostInFlight)),
  };
  const total = holding.layers.length * holding.experts.length;
  try {
    onProgress?.({ phase: "starting-server", port: options.port ?? expertDefaults.port });
    for (const [index, experts] of shares.entries()) {
      const before = holding.layers.length * shares.slice(0, index).flat().length;
      const onLoad = (done: number): void => {
        if (total > 1 && (done > 0 || index === 0))
          onProgress?.({ phase: "loading", done: before + done, total });
      };
      const server = await serveModel(model, {
        ...common,
        experts,
        onLoad,
        ...(index > 0 && { port: 0, metricsPort: undefined }),
      });
      own.push(server);
      // The certificate is this process's own, whatever name it is for.
      const security = { tls: false, tlsCa: undefined, insecure: options.tlsCert !== undefined };
      clients.push(createExpertClient({ ...options, ...security, ...loopbackAddress(server) }));
    }
    onProgress?.({ phase: "server-started", port: own[0].port });
    return { clients, own, isSecure: options.tlsCert !== undefined, warnings: [], close };
  } catch (error) {
    await close();
    throw error;
  }
}

function loopbackAddress({ host, port }: ExpertServer): { host: string; port: number } {
  return { host: host === "0.0.0.0" ? "127.0.0.1" : host === "::" ? "::1" : host, port };
}
