// The one list of engines. Every name, type and lookup derives from it.
import type { Engine, GetText, JsonObject, LaunchableEngine, Route } from "./engine.js";
import { dynamo } from "./engines/dynamo.js";
import { ktransformers } from "./engines/ktransformers.js";
import { llamaServer } from "./engines/llama-server.js";
import { ollama } from "./engines/ollama.js";
import { sglang } from "./engines/sglang.js";
import { simulator } from "./engines/simulator.js";
import { vllm } from "./engines/vllm.js";
import { firstText } from "./replies.js";

/** The records with their exact types, from which the names' types derive. */
export const engineRecords = [sglang, ktransformers, vllm, llamaServer, ollama] as const;

export type LaunchableEngineName = (typeof engineRecords)[number]["name"];
export type EngineName = LaunchableEngineName | "dynamo" | "simulator";
/** A value of `--backend` that is named after an engine. */
export type EngineBackend = {
  [Each in (typeof engineRecords)[number] as Each["name"]]: keyof NonNullable<Each["backends"]>;
}[LaunchableEngineName];

/** The engines that llmkit can start. */
export const launchableEngines: readonly LaunchableEngine<LaunchableEngineName>[] = engineRecords;
export const launchableEngineNames: readonly LaunchableEngineName[] = engineRecords.map(({ name }) => name);

/** Every engine that llmkit can talk to: those that it can start, Dynamo, and its own simulator. */
export const engines: readonly Engine<EngineName>[] = [...engineRecords, dynamo, simulator];

/** Every engine's backends, in the order of the list, with the route that each selects. */
export const engineBackends: Readonly<Record<EngineBackend, Route>> = Object.assign(
  {},
  ...engines.map(({ backends }) => backends),
);

/** Undefined for a name that llmkit does not know. */
export function findEngine(name: string | undefined): Engine<EngineName> | undefined {
  return engines.find((engine) => engine.name === name);
}

export function findLaunchableEngine(name: LaunchableEngineName): LaunchableEngine<LaunchableEngineName>;
export function findLaunchableEngine(
  name: string | undefined,
): LaunchableEngine<LaunchableEngineName> | undefined;
export function findLaunchableEngine(name: string | undefined) {
  return launchableEngines.find((engine) => engine.name === name);
}

/** The engine of a running server, from the `owned_by` of the first model that it lists. */
export function engineOfOwner(owner: unknown): Engine<EngineName> | undefined {
  return engines.find((engine) => engine.owner !== undefined && engine.owner === owner);
}

/** The engine of a running server that lists `model` first. It asks the server only where the owner does not tell. */
export async function recogniseEngine(
  model: JsonObject,
  get: GetText,
): Promise<Engine<EngineName> | undefined> {
  const byOwner = engineOfOwner(model.owned_by);
  if (byOwner) return byOwner;
  for (const engine of engines) {
    const { signature } = engine;
    if (signature?.mayList(model) && signature.pattern.test(await firstText(get, [signature.path])))
      return engine;
  }
  return undefined;
}

/** The engine that a value of `--backend` is named after. */
export function engineOfBackend(
  backend: string | undefined,
): LaunchableEngine<LaunchableEngineName> | undefined {
  if (backend === undefined) return undefined;
  return launchableEngines.find(({ backends = {} }) => Object.hasOwn(backends, backend));
}
