// Puts loaded experts on the network, and takes them off again.
import { setMaxListeners } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { Backend, ExpertError } from "@llmkit/expert-compute";
import { ComputationServiceV1, ComputationServiceV2, ExpertComputation } from "@llmkit/proto";
import { availableMemory } from "@llmkit/system";
import { Admission } from "../rpc/admission.js";
import { serveGrpc } from "../rpc/grpc-server.js";
import { MAX_MESSAGE_BYTES } from "../rpc/limits.js";
import type { Listener } from "../rpc/listen.js";
import { formatInfo, type ServerInfo, WARMUP_HEADER } from "../rpc/metadata.js";
import { routeHealth, routeReflection } from "../rpc/standard-services.js";
import { Batcher } from "./batcher.js";
import { Counters, type ServerStats } from "./counters.js";
import type { ExpertLoad, Held } from "./held.js";
import type { ExpertServerOptions, ServerSettings } from "./options.js";
import { type Monitor, startMonitor } from "./prometheus.js";
import { routeProtocolV0 } from "./protocol-v0.js";
import { routeProtocolV1 } from "./protocol-v1.js";
import { routeProtocolV2 } from "./protocol-v2.js";
import type { Served } from "./serve-call.js";

export interface ExpertServer {
  readonly host: string;
  readonly port: number;
  readonly metricsPort?: number;
  readonly startedAt: Date;
  readonly info: ServerInfo;
  /** Set if the backend broke, which closes the server: it could only fail every request. */
  readonly failure?: ExpertError;
  stats(): ServerStats;
  /** The tokens that each expert has answered, where it has had any. */
  loads(): ExpertLoad[];
  /** Refuses new requests, and gives those in progress `drainMs` to finish. */
  close(): Promise<void>;
}

export interface Loaded {
  backend: Backend;
  held: Held;
  info: ServerInfo;
}

const services = [ExpertComputation, ComputationServiceV1, ComputationServiceV2];

export async function serve(
  { backend, held, info }: Loaded,
  settings: ServerSettings,
  options: ExpertServerOptions,
): Promise<ExpertServer> {
  const { host, port, guard } = settings;
  const counters = new Counters();
  const admission = new Admission(settings.maxQueue, queueBytes());
  const draining = new AbortController();
  // Every health watch listens.
  setMaxListeners(0, draining.signal);
  let failure: ExpertError | undefined;
  let closing: Promise<void> | undefined;
  let listener: Listener;

  async function shutDown(): Promise<void> {
    draining.abort();
    await Promise.race([admission.drain(), setTimeout(settings.drainMs, undefined, { ref: false })]);
    await Promise.all([listener.close(), monitor?.close()]);
    await backend.close();
  }
  const close = (): Promise<void> => {
    closing ??= shutDown();
    return closing;
  };
  const run: Backend["run"] = async (jobs, runOptions) => {
    const pass = await backend.run(jobs, runOptions).catch((error) => {
      if (runOptions?.signal?.aborted) throw error;
      if (!closing) failure = error;
      void close();
      throw error;
    });
    monitor?.computed(pass.computeMs);
    return pass;
  };

  const [stats, loads] = [() => counters.read(), () => held.loads()];
  const monitor: Monitor | undefined =
    options.metricsPort === undefined
      ? undefined
      : await startMonitor(host, options.metricsPort, guard, {
          ...{ stats, loads, queued: () => admission.requests, draining: () => draining.signal.aborted },
          heldBytes: info.weightBytes * info.layers.length * info.experts.length,
        });
  const served: Served = {
    ...{ held, counters, monitor, hiddenSize: info.hiddenSize, info: formatInfo(info) },
    isLone: info.numExperts === 1 && info.moeLayers.length === 1 && !options.model && !options.weights,
    bareWorker: options.bareWorker ?? false,
    demands: { instanceId: options.instanceId, dtype: options.dtype, topK: options.topK },
    batcher: new Batcher({ run }, info.merge),
  };
  listener = await serveGrpc({
    ...{ host, port, guard, admit: () => admission.admit() },
    routes(router) {
      for (const route of [routeProtocolV0, routeProtocolV1, routeProtocolV2]) route(router, served);
    },
    sideRoutes(router) {
      routeHealth(router, services, served.info, draining.signal);
      routeReflection(router, services);
    },
    onFailure(service, reason, header) {
      if (header[WARMUP_HEADER]) return;
      counters.fail();
      monitor?.failed(service, reason);
    },
  }).catch(async (error) => {
    await monitor?.close();
    throw error;
  });
  return {
    ...{
      host,
      port: listener.port,
      metricsPort: monitor?.port,
      startedAt: new Date(),
      info,
      stats,
      loads,
      close,
    },
    get failure() {
      return failure;
    },
  };
}

/** A request's bytes exist about four times over: as read, as assembled, as its output, and as garbage. */
function queueBytes(): number {
  return Math.max(MAX_MESSAGE_BYTES, Math.floor(availableMemory() / 4));
}
