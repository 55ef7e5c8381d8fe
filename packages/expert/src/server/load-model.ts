// Opens a backend, loads a model's experts into it, and describes the outcome.
import { cpus } from "node:os";
import { packageVersions } from "@llmkit/core";
import {
  type Backend,
  checkBackendOptions,
  formatsInMix,
  generatorOf,
  isQuantized,
  layoutOf,
  type MoeModel,
  openBackend,
  openCheckpoint,
  seededSource,
} from "@llmkit/expert-compute";
import type { Warning } from "@llmkit/results";
import { cacheBytes, usableCpus } from "@llmkit/system";
import { manifestUrl } from "../assets.js";
import type { ServerInfo } from "../rpc/metadata.js";
import { HeldExperts } from "./held-experts.js";
import { holdingOf, type ServerSettings } from "./settings.js";

export interface LoadedModel {
  backend: Backend;
  held: HeldExperts;
  info: ServerInfo;
}

/** The caller closes the backend. */
export async function loadModel(model: MoeModel, settings: ServerSettings): Promise<LoadedModel> {
  const backend = await openBackend(settings);
  try {
    return await loadInto(backend, model, settings);
  } catch (error) {
    await backend.close();
    throw error;
  }
}

async function loadInto(backend: Backend, model: MoeModel, settings: ServerSettings): Promise<LoadedModel> {
  const { weights, seed, signal } = settings;
  const holding = holdingOf(model, settings);
  const source =
    weights === undefined ? seededSource(model, seed) : await openCheckpoint(weights, model, holding, signal);
  const held = new HeldExperts(model);
  const loaded = await held.load(backend, source, holding, settings).finally(source.close);
  const isOnCpu = backend.device === "cpu";
  const info: ServerInfo = {
    ...layoutOf(model),
    ...holding,
    ...loaded,
    weights: weights === undefined ? { generator: generatorOf(model), seed } : undefined,
    backend: backend.name,
    device: backend.device,
    computeThreads: backend.computeThreads,
    numaNode: settings.numaNode,
    merge: settings.merge,
    version: packageVersions(manifestUrl)["@llmkit/expert"],
    cpu: cpus()[0]?.model.trim() ?? "unknown",
    usableCpus: usableCpus(),
    cacheBytes: isOnCpu ? cacheBytes(checkBackendOptions(settings).placement?.cpus) : backend.cacheBytes,
    warnings: [...backend.warnings, ...model.warnings, ...wideningNotes(model, backend)],
  };
  return { backend, held, info };
}

function wideningNotes({ weightFormat = "" }: MoeModel, { name }: Backend): Warning[] {
  if (name === "native" || !formatsInMix(weightFormat).some(isQuantized)) return [];
  const message = `the ${name} backend widens ${weightFormat} to fp32, so these are the speed and the memory of fp32`;
  return [{ code: "dequantized", severity: "note", message }];
}
