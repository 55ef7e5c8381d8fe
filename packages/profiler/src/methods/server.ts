import { randomInt } from "node:crypto";
import {
  type BackendName,
  LoadError,
  openClient,
  planServingBenchmark,
  type ServingBenchmarkOptions,
} from "@llmkit/load";
import { spawnSimulator } from "@llmkit/simulator";
import { invalidOption, ProfilerError } from "../error.js";
import type { Settings } from "../settings.js";
import type { Deployment, Method } from "./method.js";
import { limitWarnings, readLimits } from "./server-limits.js";
import { measureOn } from "./server-point.js";

const STALL_MS = 1_800_000;
// For the expected time only: a mid-sized model on one GPU.
const TYPICAL = { itlMs: 30, prefillMsPerToken: 0.1 };
// Small and quick, so that the whole flow takes under a minute.
const SIMULATED = {
  timing: "batching",
  ...{ kvTokens: 32_768, contextLength: 4096, maxRunning: 64 },
  ...{ prefillMsPerToken: 0.01, decodeBaseMs: 0.5, decodeMsPerSequence: 0.02, decodeMsPerKvToken: 0.00003 },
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
  const target: ServingBenchmarkOptions = {
    ...{ baseUrl, apiKey, tokenizer, signal, timeoutMs },
    model: settings.simulate ? undefined : model,
    backend: settings.backend as BackendName | undefined,
    seed: settings.seed ?? randomInt(2 ** 31),
  };
  planServingBenchmark(target);
  const client = await openClient({ baseUrl, apiKey, signal });
  const { engine, version, models, simulated, contextLength, maxRunning } = client.server;
  const limits = await readLimits(client);
  const { maxKvTokens, own } = limits;
  const deployment: Deployment = {
    source: simulated ? "simulated" : "measured",
    model: target.model ?? models[0],
    numGpus: settings.numGpus ?? limits.numGpus ?? 1,
    maxKvTokens,
    maxContextLength: contextLength,
    maxRunningRequests: maxRunning,
    settings: {
      ...{
        method: "server",
        engine,
        version,
        backend: settings.backend,
        repeat,
        server: { ...own, maxKvTokens, maxRunning },
      },
      url: settings.simulate ? undefined : baseUrl?.replace(/\/\/[^/@]*@/, "//"),
    },
    warnings: limitWarnings(settings, limits, client.server),
  };
  const { itlMs, prefillMsPerToken } = settings.simulate ? { itlMs: 1.5, ...SIMULATED } : TYPICAL;
  return {
    deployment,
    measure: (point) => measureOn({ target, deployment, repeat, attentionDp: attentionDpSize }, point),
    expectedMs: ({ kind, isl, osl, concurrency }) =>
      kind === "decode"
        ? concurrency * isl * prefillMsPerToken + repeat * osl * itlMs
        : (3 + (repeat * concurrency) / attentionDpSize) * (isl * prefillMsPerToken + osl * itlMs),
  };
}
