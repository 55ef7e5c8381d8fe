import { LoadError } from "../error.js";
import { controlProblem } from "./control.js";
import { type Discovered, type Engine, serverInfo } from "./discover.js";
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

export async function describeServer(
  target: Target,
  { engine, models, simulated, listing }: Discovered,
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
