import { randomInt } from "node:crypto";
import { Masker } from "@llmkit/core";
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
import { invalidOption, ProfilerError } from "../error.js";
import type { Hardware } from "../profile/tables.js";
import type { Settings } from "../settings.js";
import type { Deployment, Method } from "./method.js";
import { limitWarnings, readLimits, type ServerLimits } from "./server-limits.js";
import type { Connection } from "./server-load.js";
import { measureOn } from "./server-point.js";

const STALL_MS = 1_800_000;
// For the expected time only: a mid-sized model on one GPU.
const TYPICAL = { itlMs: 30, prefillMsPerToken: 0.1 };
// Small and quick, so that the whole flow takes about a minute. With a quicker step, a busy machine would read the
// tokens in bursts, and the points would fail as buffered.
const SIMULATED = {
  timing: "batching",
  kvTokens: 32_768,
  contextLength: 4096,
  maxRunning: 64,
  prefillMsPerToken: 0.01,
  decodeBaseMs: 2,
  decodeMsPerSequence: 0.02,
  decodeMsPerKvToken: 0.00003,
} as const;

export async function openServer(settings: Settings): Promise<Method> {
  if (settings.simulate && settings.baseUrl !== undefined)
    throw invalidOption("baseUrl", "a simulated run starts its own server");
  const simulator = settings.simulate ? await spawnSimulator(SIMULATED) : undefined;
  const close = async (): Promise<void> => void (await simulator?.close());
  try {
    return { ...(await attach(settings, simulator?.url ?? settings.baseUrl)), close };
  } catch (cause) {
    await close();
    if (!(cause instanceof LoadError)) throw cause;
    throw new ProfilerError(cause.code === "invalid-option" ? cause.code : "unavailable", cause.message, {
      option: cause.option,
      cause,
    });
  }
}

async function attach(settings: Settings, baseUrl: string | undefined): Promise<Omit<Method, "close">> {
  const { apiKey, model, tokenizer, signal, repeat = 1, attentionDpSize, timeoutMs = STALL_MS } = settings;
  const { inheritedApiKey } = settings;
  const target: ServingBenchmarkOptions = {
    ...{ baseUrl, apiKey, tokenizer, signal, timeoutMs },
    inheritedApiKey,
    model: settings.simulate ? undefined : model,
    backend: settings.backend as BackendName | undefined,
    seed: settings.seed ?? randomInt(2 ** 31),
  };
  planServingBenchmark(target);
  const client = await openClient({ baseUrl, apiKey, inheritedApiKey, signal });
  const { engine, version, models, simulated, contextLength, maxRunning } = client.server;
  const limits = await readLimits(client);
  const { maxKvTokens, own } = limits;
  const url = settings.simulate ? undefined : baseUrl && recordedUrl(baseUrl);
  const deployment: Deployment = {
    source: simulated ? "simulated" : "measured",
    model: target.model ?? models[0],
    numGpus: settings.numGpus ?? limits.numGpus ?? 1,
    hardware: { ...hardwareOf(settings, client.server, limits), url },
    maxKvTokens,
    maxContextLength: contextLength,
    maxRunningRequests: limits.maxRunning ?? maxRunning,
    settings: {
      ...{
        method: "server",
        engine,
        version,
        backend: settings.backend,
        repeat,
        server: { ...own, maxKvTokens, maxRunning },
      },
      url,
    },
    warnings: limitWarnings(settings, limits, client.server),
  };
  const { itlMs, prefillMsPerToken } = settings.simulate ? { itlMs: 1.5, ...SIMULATED } : TYPICAL;
  const connection: Connection = {
    target,
    deployment,
    repeat,
    attentionDp: attentionDpSize,
    maxKvTokens: settings.maxKvTokens ?? maxKvTokens ?? Infinity,
    maxContextLength: settings.maxContextLength ?? contextLength ?? Infinity,
  };
  return {
    deployment,
    measure: (point) => measureOn(connection, point),
    expectedMs: ({ kind, isl, osl, concurrency }) =>
      kind === "decode"
        ? concurrency * isl * prefillMsPerToken + repeat * osl * itlMs
        : (3 + (repeat * concurrency) / attentionDpSize) * (isl * prefillMsPerToken + osl * itlMs),
  };
}

/** Without its login, since a server is the same one whoever logs in to it. */
function recordedUrl(baseUrl: string): string {
  return new Masker().maskUrl(baseUrl).replace("***@", "");
}

function hardwareOf(
  { gpu }: Settings,
  { engine, version }: ServerDescription,
  { own = {}, maxKvTokens }: ServerLimits,
): Hardware {
  const kvDtype = own.kv_cache_dtype ?? own.cache_dtype;
  const sizes = ["tp", "pp", "ep"].filter((name) => own[`${name}_size`] !== undefined);
  return {
    gpu: gpu && (findGpuSheet(gpu)?.name ?? gpu),
    // SGLang states null when it takes the checkpoint's own format.
    weights: "quantization" in own ? String(own.quantization ?? "the checkpoint's") : undefined,
    kvDtype: kvDtype ? String(kvDtype) : undefined,
    engine: [engine, version].filter(Boolean).join(" ") || undefined,
    parallelism: sizes.map((name) => `${name}=${own[`${name}_size`]}`).join(" ") || undefined,
    kvTokens: maxKvTokens,
  };
}
