// The method that measures: it sends each point's requests to a running server, or to a simulator that it starts.
import { randomInt } from "node:crypto";
import { MASK, Masker } from "@llmkit/core";
import type { ServerLimits } from "@llmkit/engines";
import {
  type BackendName,
  LoadError,
  openClient,
  planServingBenchmark,
  type ServerDescription,
  type ServingBenchmarkOptions,
} from "@llmkit/load";
import { findGpuSheet } from "@llmkit/model";
import { spawnSimulator } from "@llmkit/simulator";
import { ProfilerError } from "../error.js";
import { DEFAULT_TIMEOUT_MINUTES } from "../option-table.js";
import type { ProfileSettings } from "../options.js";
import type { SweepPoint } from "../sweep/grid.js";
import type { Deployment, Method } from "./method.js";
import { limitWarnings, readLimits } from "./server-limits.js";
import { PREFILL_WARM_UPS, type ServerConnection } from "./server-load.js";
import { measurePoint } from "./server-point.js";

/**
 * Small and quick, so that the whole flow takes about a minute. With a quicker step, a busy machine would read the
 * tokens in bursts, and the points would fail as buffered.
 */
const SIMULATOR_OPTIONS = {
  timing: "batching",
  kvTokens: 32_768,
  contextLength: 4096,
  maxRunning: 64,
  prefillMsPerToken: 0.01,
  decodeBaseMs: 2,
  decodeMsPerSequence: 0.02,
  decodeMsPerKvToken: 0.00003,
} as const;

// These two only give a dry run its expected time. The first is that of a mid-sized model on one GPU.
const TYPICAL_SPEED = { itlMs: 30, prefillMsPerToken: 0.1 };
const SIMULATOR_SPEED = { itlMs: 1.5, prefillMsPerToken: SIMULATOR_OPTIONS.prefillMsPerToken };

export async function openServer(settings: ProfileSettings): Promise<Method> {
  if (settings.simulate && settings.baseUrl !== undefined) {
    throw ProfilerError.blameOption("baseUrl", "a simulated run starts its own server");
  }
  const simulator = settings.simulate ? await spawnSimulator(SIMULATOR_OPTIONS) : undefined;
  const close = async (): Promise<void> => {
    await simulator?.close();
  };
  try {
    const connection = await connect(settings, simulator?.url ?? settings.baseUrl);
    return {
      deployment: connection.deployment,
      measure: (point) => measurePoint(connection, point),
      expectedMs: (point) => expectedMs(settings, connection.deployment, point),
      close,
    };
  } catch (cause) {
    await close();
    if (!(cause instanceof LoadError)) throw cause;
    throw ProfilerError.wrap(cause.code === "invalid-option" ? "invalid-option" : "unavailable", cause);
  }
}

async function connect(settings: ProfileSettings, baseUrl: string | undefined): Promise<ServerConnection> {
  const { apiKey, inheritedApiKey, signal } = settings;
  const target: ServingBenchmarkOptions = {
    baseUrl,
    apiKey,
    inheritedApiKey,
    signal,
    tokenizer: settings.tokenizer,
    timeoutMs: settings.timeoutMs ?? DEFAULT_TIMEOUT_MINUTES * 60_000,
    model: settings.simulate ? undefined : settings.model,
    backend: settings.backend as BackendName | undefined,
    seed: settings.seed ?? randomInt(2 ** 31),
  };
  // This refuses a bad URL or backend before the server is asked anything.
  planServingBenchmark(target);
  const client = await openClient({ baseUrl, apiKey, inheritedApiKey, signal });
  const limits = await readLimits(client);
  const deployment = deploymentOf(settings, target, client.server, limits);
  return {
    // A server routes by load or by order of arrival, so a prompt might not return to the rank that cached it.
    target: { ...target, pinnedDpRanks: limits.dpSize },
    deployment,
    repeat: settings.repeat,
    maxKvTokens: settings.maxKvTokens ?? deployment.maxKvTokens ?? Infinity,
    maxContextLength: settings.maxContextLength ?? deployment.maxContextLength ?? Infinity,
  };
}

function deploymentOf(
  settings: ProfileSettings,
  target: ServingBenchmarkOptions,
  server: ServerDescription,
  limits: ServerLimits,
): Deployment {
  const { gpu, baseUrl, backend, repeat } = settings;
  const { engine, version, maxRunning } = server;
  const { maxKvTokens } = limits;
  const url = baseUrl && recordedUrl(baseUrl);
  const attentionDpSize = settings.attentionDpSize ?? limits.dpSize ?? 1;
  return {
    source: server.simulated ? "simulated" : "measured",
    model: target.model ?? server.models[0],
    numGpus: settings.numGpus ?? limits.numGpus ?? attentionDpSize,
    attentionDpSize,
    hardware: {
      gpu: gpu && (findGpuSheet(gpu)?.name ?? gpu),
      weights: limits.hardware?.weights,
      kvDtype: limits.hardware?.kvDtype,
      engine: [engine, version].filter(Boolean).join(" ") || undefined,
      parallelism: limits.hardware?.parallelism,
      kvTokens: maxKvTokens,
      url,
    },
    maxKvTokens,
    maxContextLength: server.contextLength,
    maxRunningRequests: limits.maxRunning ?? maxRunning,
    settings: {
      method: "server",
      engine,
      version,
      backend,
      repeat,
      server: { ...limits.settings, maxKvTokens, maxRunning },
      url,
    },
    warnings: limitWarnings(settings, limits, server),
  };
}

/** The URL without its login, since a server is the same one whoever logs in to it. */
function recordedUrl(baseUrl: string): string {
  return new Masker().maskUrl(baseUrl).replace(`${MASK}@`, "");
}

function expectedMs(
  { simulate, repeat }: ProfileSettings,
  { attentionDpSize }: Deployment,
  { kind, isl, osl, concurrency }: SweepPoint,
): number {
  const { itlMs, prefillMsPerToken } = simulate ? SIMULATOR_SPEED : TYPICAL_SPEED;
  if (kind === "decode") return concurrency * isl * prefillMsPerToken + repeat * osl * itlMs;
  const requestsPerRank = PREFILL_WARM_UPS + (repeat * concurrency) / attentionDpSize;
  return requestsPerRank * (isl * prefillMsPerToken + osl * itlMs);
}
