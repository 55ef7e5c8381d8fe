// Asks a server for its version and settings, by the routes that its engine's record names.
import { isObject, MIB } from "@llmkit/core";
import {
  type Engine,
  type EngineName,
  type JsonObject,
  readServerSettings,
  type ServerFacts,
  type ServerSettings,
} from "@llmkit/engines";
import { LoadError } from "../error.js";
import { control, controlProblem, isSuccess, textGetter } from "./control.js";
import type { DiscoveredServer } from "./discover.js";
import type { ServerTarget } from "./target.js";

/** The JSON is stored in every result, so a longer one is left out. */
const MAX_INFO_LENGTH = MIB;
/** SGLang asks each of its ranks before it answers. */
const INFO_TIMEOUT_MS = 10_000;
/** The first time that vLLM is asked for its config, it lists all its Python packages. */
const SETTINGS_TIMEOUT_MS = 30_000;

/** What a server says of itself. What it does not say is left out. */
export interface ServerDescription extends ServerFacts {
  engine?: EngineName;
  models: string[];
  simulated: boolean;
}

/** Throws if the server did not answer, or wants a key that may not be sent to it. */
export async function describeServer(
  target: ServerTarget,
  { engine, models, firstModel, simulated, listing }: DiscoveredServer,
  signal?: AbortSignal,
): Promise<ServerDescription> {
  if (listing instanceof Error) {
    const message = `cannot reach ${target.url}: ${controlProblem(target, listing)}`;
    throw new LoadError("server-unreachable", message, { option: "baseUrl" });
  }
  if (listing.status === 401 && target.credentials.withheldReason) {
    const message = `${target.url} asks for a key: ${controlProblem(target, listing)}`;
    throw new LoadError("probe-failed", message, { option: "apiKey" });
  }
  const facts = factsOf(engine, await serverInfo(target, engine, signal), firstModel);
  return {
    engine: engine?.name,
    version: facts.version,
    models,
    simulated,
    contextLength: facts.contextLength,
    maxRunning: facts.maxRunning,
    parameters: facts.parameters,
  };
}

/** The server's account of its settings, with its secrets masked. Null if it gives none. */
export async function serverInfo(
  target: ServerTarget,
  engine?: Engine,
  signal?: AbortSignal,
): Promise<JsonObject | null> {
  for (const path of engine?.infoPaths ?? []) {
    const reply = await control(target, path, { signal, timeoutMs: INFO_TIMEOUT_MS });
    if (!isSuccess(reply) || !isObject(reply.json)) continue;
    const info = engine?.trimInfo?.(reply.json) ?? reply.json;
    if (JSON.stringify(info).length < MAX_INFO_LENGTH) return target.secrets.serverText.maskData(info);
  }
  return null;
}

/** The settings with which the server serves `model`, with its secrets masked. */
export async function serverSettings(
  target: ServerTarget,
  { engine, firstModel }: Pick<DiscoveredServer, "firstModel"> & { engine?: Engine },
  model: string,
  signal?: AbortSignal,
): Promise<ServerSettings> {
  const facts = factsOf(engine, await serverInfo(target, engine, signal), firstModel);
  const get = textGetter(target, { signal, timeoutMs: SETTINGS_TIMEOUT_MS });
  return target.secrets.serverText.maskData(await readServerSettings(engine, get, facts, model));
}

function factsOf(engine: Engine | undefined, info: JsonObject | null, model: JsonObject): ServerFacts {
  return engine?.describe?.(info ?? {}, model) ?? factsInListing(model);
}

/** Many servers with OpenAI's API give the context length, or the number of parameters, in their list of models. */
function factsInListing({ max_model_len, meta }: JsonObject): ServerFacts {
  return {
    contextLength: asCount(max_model_len),
    parameters: isObject(meta) ? asCount(meta.n_params) : undefined,
  };
}

function asCount(value: unknown): number | undefined {
  return typeof value === "number" && Number.isSafeInteger(value) && value > 0 ? value : undefined;
}
