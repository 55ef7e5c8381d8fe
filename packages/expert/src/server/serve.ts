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
import type { ExpertLoad } from "./held-experts.js";
import type { LoadedModel } from "./load-model.js";
import { type MetricsServer, startMetricsServer } from "./prometheus.js";
import { routeProtocolV0 } from "./protocol-v0.js";
import { routeProtocolV1 } from "./protocol-v1.js";
import { routeProtocolV2 } from "./protocol-v2.js";
import type { ServerState } from "./serve-call.js";
import type { ServerSettings } from "./settings.js";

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

const services = [ExpertComputation, ComputationServiceV1, ComputationServiceV2];

export async function serve(
  { backend, held, info }: LoadedModel,
  settings: ServerSettings,
): Promise<ExpertServer> {
  const { host, port, metricsPort, guard } = settings;
  const counters = new Counters();
  const admission = new Admission(settings.maxQueue, maxQueueBytes());
  const draining = new AbortController();
  // Every open health watch listens to this signal, so there is no sensible limit.
  setMaxListeners(0, draining.signal);
  let failure: ExpertError | undefined;
  let closing: Promise<void> | undefined;
  let listener: Listener;
  let metrics: MetricsServer | undefined;

  async function shutDown(): Promise<void> {
    draining.abort();
    await Promise.race([admission.drain(), setTimeout(settings.drainMs, undefined, { ref: false })]);
    await Promise.all([listener.close(), metrics?.close()]);
    await backend.close();
  }
  const close = (): Promise<void> => {
    closing ??= shutDown();
    return closing;
  };
  // A pass that fails without being cancelled means that the backend is broken, so the server closes.
  const runPass: Backend["run"] = async (jobs, runOptions) => {
    const pass = await backend.run(jobs, runOptions).catch((error) => {
      if (runOptions?.signal?.aborted) throw error;
      if (!closing) failure = error;
      void close();
      throw error;
    });
    metrics?.computed(pass.computeMs);
    return pass;
  };

  const stats = (): ServerStats => counters.read();
  const loads = (): ExpertLoad[] => held.loads();
  if (metricsPort !== undefined) {
    metrics = await startMetricsServer(host, metricsPort, guard, {
      stats,
      loads,
      queued: () => admission.requests,
      draining: () => draining.signal.aborted,
      heldBytes: info.weightBytes * info.layers.length * info.experts.length,
    });
  }
  const hasConfig = Boolean(settings.model || settings.weights);
  const state: ServerState = {
    held,
    hiddenSize: info.hiddenSize,
    isSingleExpert: info.numExperts === 1 && info.moeLayers.length === 1 && !hasConfig,
    bareWorker: settings.bareWorker,
    required: {
      instanceId: settings.instanceId,
      dtype: settings.dtype,
      topK: settings.topK,
    },
    infoHeader: formatInfo(info),
    batcher: new Batcher({ run: runPass }, info.merge),
    counters,
    metrics,
  };

  try {
    listener = await serveGrpc({
      host,
      port,
      guard,
      admit: () => admission.admit(),
      routes: [routeProtocolV0(state), routeProtocolV1(state), routeProtocolV2(state)],
      sideRoutes(router) {
        routeHealth(router, services, state.infoHeader, draining.signal);
        routeReflection(router, services);
      },
      onFailure(service, reason, header) {
        if (header[WARMUP_HEADER]) return;
        counters.fail();
        metrics?.failed(service, reason);
      },
    });
  } catch (error) {
    await metrics?.close();
    throw error;
  }
  return {
    host,
    port: listener.port,
    metricsPort: metrics?.port,
    startedAt: new Date(),
    info,
    stats,
    loads,
    close,
    get failure() {
      return failure;
    },
  };
}

/** A request's bytes exist about this many times: as read, as assembled, as its output, and as garbage. */
const COPIES_OF_A_REQUEST = 4;

function maxQueueBytes(): number {
  return Math.max(MAX_MESSAGE_BYTES, Math.floor(availableMemory() / COPIES_OF_A_REQUEST));
}
