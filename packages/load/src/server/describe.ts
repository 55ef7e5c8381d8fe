import { LoadError } from "../error.js";
import { connectFailure } from "../wire/failure.js";
import { control } from "./control.js";
import { discover, type Engine, serverInfo } from "./discover.js";
import type { Target } from "./target.js";

/** What a server says of itself. What it does not say is left out. */
export interface ServerDescription {
  engine?: Engine;
  version?: string;
  models: string[];
  simulated: boolean;
  /** The most prompt and output tokens in one request. */
  contextLength?: number;
  /** The most requests that run at once. */
  maxRunning?: number;
  /** The first model's weights, counted. */
  parameters?: number;
}

export function versionOf(info: Record<string, unknown> | null): string | undefined {
  const version = info?.version ?? info?.build_info;
  return typeof version === "string" && version !== "" ? version : undefined;
}

export async function describeServer(target: Target, signal?: AbortSignal): Promise<ServerDescription> {
  const { engine, models, simulated } = await discover(target, undefined, signal);
  const listing = await control(target, "/v1/models", { signal }).catch((error: Error) => {
    signal?.throwIfAborted();
    const message = `cannot reach ${target.url}: ${connectFailure(error).message}`;
    throw new LoadError("server-unreachable", message, { option: "baseUrl" });
  });
  const model = listing.json?.data?.[0];
  const info = await serverInfo(target, engine, signal);
  const slot = info?.default_generation_settings as { n_ctx?: unknown } | undefined;
  return {
    engine,
    version: versionOf(info),
    models,
    simulated,
    contextLength: firstCount(slot?.n_ctx, model?.max_model_len, info?.context_length),
    maxRunning: firstCount(info?.total_slots, info?.max_running_requests),
    parameters: firstCount(model?.meta?.n_params),
  };
}

function firstCount(...values: unknown[]): number | undefined {
  return values.find((value): value is number => Number.isSafeInteger(value) && (value as number) > 0);
}
