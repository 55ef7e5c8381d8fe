import { dirname } from "node:path";
import { kvCache, loadModel, ModelError, type ModelShape, weightBytes } from "@llmkit/model";
import { flagValue } from "@llmkit/system";
import { invalidOption, TunerError } from "../error.js";
import type { Settings } from "../settings.js";
import { sampleModel } from "../simulate/sample-model.js";
import { readGguf } from "./gguf.js";

/** What the search needs to know of a model. Bytes are those on one GPU of a tensor-parallel group. */
export interface ModelFacts {
  /** As the server is to be given it. */
  path: string;
  /** The config's `model_type`. */
  type?: string;
  /** Routed experts in one MoE layer. */
  experts: number;
  moeLayerIndices: number[];
  expertBytes: number;
  otherBytes: number;
  kvBytesPerToken: number;
  /** Linear attention's, for one running request. */
  stateBytes: number;
  maxContext?: number;
  /** The layout is not known, so the bytes may be far off. */
  isRough: boolean;
}

export async function readModel(settings: Settings): Promise<ModelFacts> {
  const { model, engine, simulate, signal } = settings;
  if (model === undefined) {
    if (simulate) return factsOf(sampleModel.name, sampleModel.shape, settings);
    throw invalidOption("model", "model is required, unless the run is simulated");
  }
  const isGguf = /\.gguf$/i.test(model);
  if (isGguf && engine !== "llama-server")
    throw invalidOption("engine", `${model} is a GGUF file, which the engine llama-server takes`);
  const facts = isGguf
    ? await readGguf(model)
    : factsOf(model, await loadModel(model, { rough: true, signal }).catch(explain), settings);
  if (facts.moeLayerIndices.length > 0) return facts;
  const message = `${model} is a dense model, with no routed experts to place; name a mixture-of-experts model`;
  throw new TunerError("dense-model", message, { option: "model" });
}

function explain(cause: unknown): never {
  if (!(cause instanceof ModelError)) throw cause;
  const fix =
    cause.code === "not-found" ? "name the folder that holds config.json" : "get the model's own config.json";
  throw new TunerError("bad-model", `${cause.message}; ${fix}`, { option: "model", cause });
}

export function factsOf(model: string, shape: ModelShape, settings: Settings): ModelFacts {
  const { tensorParallelSize: tensorParallel, serverArgs } = settings;
  const dtype = flagValue(serverArgs, ["--kv-cache-dtype"])?.startsWith("fp8") ? "fp8" : shape.dtype;
  const weights = weightBytes(shape);
  try {
    const { bytesPerToken, stateBytes } = kvCache(shape, { tensorParallel, dtype });
    return {
      path: /\.json$/i.test(model) ? dirname(model) : model,
      type: shape.modelType ?? undefined,
      experts: shape.routedExperts,
      moeLayerIndices: shape.moeLayerIndices,
      expertBytes: weights.routedExperts / tensorParallel,
      otherBytes: weights.other / tensorParallel,
      kvBytesPerToken: bytesPerToken,
      stateBytes,
      maxContext: shape.maxContext ?? undefined,
      isRough: !shape.knownFamily,
    };
  } catch (cause) {
    if (cause instanceof ModelError && cause.code === "invalid-argument")
      throw invalidOption("tensorParallelSize", cause.message);
    return explain(cause);
  }
}
