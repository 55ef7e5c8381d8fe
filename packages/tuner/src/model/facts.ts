import { dirname } from "node:path";
import { flagValue } from "@llmkit/core";
import { type KvDtype, kvCache, loadModel, ModelError, type ModelShape, weightBytes } from "@llmkit/model";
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
  /** Why `kvBytesPerToken` is wrong, if it is. It then only steers the search, and is never shown. */
  unreadLayers?: string;
  /** What identifies a saved tuning in place of the sizes above. */
  nominalSizes?: Pick<ModelFacts, "expertBytes" | "otherBytes">;
  warning?: ModelShape["warning"];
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
  if (cause.code === "unsupported-quantization") {
    throw new TunerError("bad-model", cause.message, { option: "model", cause });
  }
  const fix =
    cause.code === "not-found" ? "name the folder that holds config.json" : "get the model's own config.json";
  throw new TunerError("bad-model", `${cause.message}; ${fix}`, { option: "model", cause });
}

export function factsOf(model: string, shape: ModelShape, settings: Settings): ModelFacts {
  const { tensorParallelSize: tensorParallel, serverArgs } = settings;
  const dtype = kvDtypeOf(shape, serverArgs);
  try {
    const weights = weightBytes(shape);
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
      unreadLayers: shape.unreadLayers,
      nominalSizes: nominalSizesOf(shape, tensorParallel),
      warning: shape.warning,
    };
  } catch (cause) {
    if (cause instanceof ModelError && cause.code === "invalid-argument")
      throw invalidOption("tensorParallelSize", cause.message);
    return explain(cause);
  }
}

/** Left to themselves, vLLM and SGLang keep an FP8 cache for a checkpoint that was calibrated for one. */
function kvDtypeOf(shape: ModelShape, serverArgs: Settings["serverArgs"]): KvDtype {
  const flag = flagValue(serverArgs, ["--kv-cache-dtype"]) ?? "auto";
  const format = flag === "auto" ? shape.kvQuantization : flag;
  return format?.startsWith("fp8") ? "fp8" : shape.dtype;
}

/**
 * Sizes from the counts of weights and the format's width alone. A tuning's folder is named by a hash that
 * includes them, so this formula must not change, and must not depend on which shards have been downloaded.
 */
function nominalSizesOf(shape: ModelShape, tensorParallel: number): ModelFacts["nominalSizes"] {
  const { quantization, embeddingParams, outputParams, layerParams } = shape;
  const plain = shape.dtype === "fp32" ? 4 : 2;
  const quantised = quantization?.bytesPerWeight ?? plain;
  const hasQuantisedLayers =
    quantization?.bits === 8 || /awq|gptq|bitsandbytes/.test(quantization?.method ?? "");
  const other =
    (embeddingParams + outputParams) * plain + layerParams * (hasQuantisedLayers ? quantised : plain);
  return {
    expertBytes: (shape.routedExpertParams * quantised) / tensorParallel,
    otherBytes: other / tensorParallel,
  };
}
