import { cpus } from "node:os";

import { availableMemory, packageVersions, usableCpus } from "@llmkit/system";
import { manifestUrl } from "../assets.js";
import { checkBackendOptions, openBackend } from "../backends/open.js";
import type { Backend, BackendOptions } from "../backends/types.js";
import type { ExpertError } from "../error.js";
import { expertDefaults, integerOption } from "../options.js";
import { createAdmission } from "../rpc/admission.js";
import { serveGrpc } from "../rpc/grpc-server.js";
import { MAX_MESSAGE_BYTES } from "../rpc/limits.js";
import { checkHost, listen } from "../rpc/listen.js";
import { type ServerInfo, WARMUP_HEADER } from "../rpc/metadata.js";
import { type SeededWeightsOptions, seededWeights, WEIGHTS_GENERATOR } from "../weights.js";
import { Batcher } from "./batcher.js";
import { Counters, type ServerStats } from "./counters.js";
import { routeProtocolV0 } from "./protocol-v0.js";

/** `signal` cancels the start only; a started server runs until it is closed. */
export interface ExpertServerOptions extends BackendOptions, SeededWeightsOptions {
  /** Default `localhost`. `0.0.0.0` or `::` listens on every interface, with no authentication. */
  host?: string;
  /** 0 picks a free one. */
  port?: number;
  /** Whether requests that are waiting share a pass. Default true. */
  merge?: boolean;
  /** Requests in the server at once. More get RESOURCE_EXHAUSTED. */
  maxQueue?: number;
}

export interface ExpertServer {
  readonly host: string;
  readonly port: number;
  readonly startedAt: Date;
  readonly info: ServerInfo;
  /** Set if the backend broke, which closes the server: it could only fail every request. */
  readonly failure?: ExpertError;
  stats(): ServerStats;
  /** Gives requests in progress a second to finish. */
  close(): Promise<void>;
}

/** Serves one expert with seeded weights over gRPC. The port opens once the weights are ready. */
export async function startExpertServer(options: ExpertServerOptions = {}): Promise<ExpertServer> {
  const host = checkHost(options.host ?? expertDefaults.host);
  const port = integerOption(options, "port");
  const maxQueue = integerOption(options, "maxQueue");
  const merge = options.merge ?? true;
  const weights = seededWeights(options);
  checkBackendOptions(options);
  // A busy port is reported before the weights load, which takes seconds.
  await (await listen(host, port, (socket) => socket.destroy())).close();

  const backend: Backend = await openBackend(options);
  try {
    const expert = await backend.load(weights, options);
    const info: ServerInfo = {
      ...expert,
      weights: { generator: WEIGHTS_GENERATOR, seed: integerOption(options, "seed") },
      backend: backend.name,
      device: backend.device,
      computeThreads: backend.computeThreads,
      merge,
      version: packageVersions(manifestUrl)["@llmkit/expert"],
      cpu: cpus()[0]?.model.trim() ?? "unknown",
      usableCpus: usableCpus(),
      warnings: backend.warnings,
    };
    const counters = new Counters();
    let failure: ExpertError | undefined;
    let closing: Promise<void> | undefined;
    const close = (): Promise<void> => {
      closing ??= listener.close().then(() => backend.close());
      return closing;
    };
    const run: Backend["run"] = (jobs) =>
      backend.run(jobs).catch((error) => {
        if (!closing) failure = error;
        void close();
        throw error;
      });
    const listener = await serveGrpc({
      host,
      port,
      routes: (router) =>
        routeProtocolV0(router, { expert, info, counters, batcher: new Batcher({ run }, merge) }),
      admit: createAdmission(maxQueue, queueBytes()),
      onFailure: (header) => header.has(WARMUP_HEADER) || counters.fail(),
    });
    return {
      host,
      port: listener.port,
      startedAt: new Date(),
      info,
      get failure() {
        return failure;
      },
      stats: () => counters.read(),
      close,
    };
  } catch (error) {
    await backend.close();
    throw error;
  }
}

/** A request's bytes exist about four times over: as read, as assembled, as its output, and as garbage. */
export function queueBytes(available = availableMemory()): number {
  return Math.max(MAX_MESSAGE_BYTES, Math.floor(available / 4));
}
