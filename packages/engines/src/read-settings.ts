import { withoutUndefined } from "@llmkit/core";
import type { Engine, GetText, ServerFacts } from "./engine.js";
import type { ServerSettings } from "./settings.js";

/** Asks a server for its settings while it serves `model`. Each path is fetched once. */
export async function readServerSettings(
  engine: Engine | undefined,
  get: GetText,
  facts: ServerFacts,
  model: string,
): Promise<ServerSettings> {
  const texts = new Map<string, Promise<string>>();
  const getOnce: GetText = (path) => {
    const text = texts.get(path) ?? get(path);
    texts.set(path, text);
    return text;
  };
  const limits = (await engine?.readLimits?.(getOnce, facts)) ?? {};
  const own = (await engine?.readSettings?.(getOnce, model)) ?? {};
  return withoutUndefined({
    dataParallelSize: limits.dpSize,
    gpus: limits.numGpus,
    kvTokens: limits.capacityGuess ? undefined : limits.maxKvTokens,
    maxRunning: limits.maxRunning ?? facts.maxRunning,
    contextLength: facts.contextLength,
    ...withoutUndefined(own),
  });
}
