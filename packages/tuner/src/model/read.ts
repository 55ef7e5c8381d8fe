// Reads the facts of a model from its config, or from its GGUF file.
import { dirname } from "node:path";
import { flagValue } from "@llmkit/core";
import {
  type KvDtype,
  kvCache,
  type LoadModelOptions,
  loadModel,
  ModelError,
  type ModelShape,
  weightBytes,
} from "@llmkit/model";
import { adapterOf, adapters } from "../engines/list.js";
import { TunerError } from "../error.js";
import type { TunerSettings } from "../options.js";
import { sampleModel } from "../simulate/sample-model.js";
import { isGgufPath, type ModelFacts } from "./facts.js";
import { readGgufFacts } from "./gguf.js";

export async function readModel(settings: TunerSettings): Promise<ModelFacts> {
  const { model } = settings;
  if (model === undefined) {
    if (settings.simulate) return factsOf(sampleModel.name, sampleModel.shape, settings);
    throw TunerError.invalidOption("model", "is required, unless the run is simulated");
  }
  const facts = await readFacts(model, settings);
  if (facts.moeLayerIndices.length > 0) return facts;
  const message = `${model} is a dense model, with no routed experts to place; name a mixture-of-experts model`;
  throw new TunerError("dense-model", message, { option: "model" });
}

async function readFacts(model: string, settings: TunerSettings): Promise<ModelFacts> {
  if (!isGgufPath(model)) {
    const shape = await loadModel(model, { ...hubOptionsOf(settings), rough: true }).catch(throwBadModel);
    return factsOf(model, shape, settings);
  }
  if (adapterOf(settings.engine).readsGguf) return readGgufFacts(model);
  const ggufEngines = adapters.filter(({ readsGguf }) => readsGguf).map(({ engine }) => engine);
  const message = `${model} is a GGUF file, which the engine ${ggufEngines.join(" or ")} takes`;
  throw TunerError.blameOption("engine", message);
}

/** The config must be that of the revision which the server is told to load. */
function hubOptionsOf({ serverArgs, signal }: TunerSettings): LoadModelOptions {
  return { revision: flagValue(serverArgs, ["--revision"]), signal };
}

/** The facts that a model had before its layout was supported. Undefined where it then had none. */
export async function readRoughFacts(settings: TunerSettings): Promise<ModelFacts | undefined> {
  const { model } = settings;
  if (model === undefined || isGgufPath(model)) return undefined;
  try {
    return factsOf(model, await loadModel(model, { ...hubOptionsOf(settings), rough: "always" }), settings);
  } catch (error) {
    if (error instanceof ModelError || error instanceof TunerError) return undefined;
    throw error;
  }
}

function throwBadModel(cause: unknown): never {
  if (!(cause instanceof ModelError)) throw cause;
  if (cause.code === "unsupported-quantization") {
    throw new TunerError("bad-model", cause.message, { option: "model", cause });
  }
  const fix =
    cause.code === "not-found" ? "name the folder that holds config.json" : "get the model's own config.json";
  throw new TunerError("bad-model", `${cause.message}; ${fix}`, { option: "model", cause });
}

export function factsOf(model: string, shape: ModelShape, settings: TunerSettings): ModelFacts {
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
    if (cause instanceof ModelError && cause.code === "invalid-argument") {
      throw TunerError.blameOption("tensorParallelSize", cause.message);
    }
    return throwBadModel(cause);
  }
}

/** Left to themselves, vLLM and SGLang keep an FP8 cache for a checkpoint that was calibrated for one. */
function kvDtypeOf(shape: ModelShape, serverArgs: readonly string[]): KvDtype {
  const flag = flagValue(serverArgs, ["--kv-cache-dtype"]) ?? "auto";
  const format = flag === "auto" ? shape.kvQuantization : flag;
  return format?.startsWith("fp8") ? "fp8" : shape.dtype;
}

/**
 * Sizes from the counts of weights and the format's width alone. A tuning's folder is named by a hash that
 * includes them, so this formula must not change, and must not depend on which shards have been downloaded.
 */
function nominalSizesOf(shape: ModelShape, tensorParallel: number): ModelFacts["nominalSizes"] {
  const { quantization, embeddingParams, outputParams } = shape;
  const layerParams = shape.layerParams - projectionParamsOf(shape);
  const plainWidth = shape.dtype === "fp32" ? 4 : 2;
  const quantisedWidth = quantization?.bytesPerWeight ?? plainWidth;
  const hasQuantisedLayers =
    quantization?.bits === 8 || /awq|gptq|bitsandbytes/.test(quantization?.method ?? "");
  const layerWidth = hasQuantisedLayers ? quantisedWidth : plainWidth;
  const otherBytes = (embeddingParams + outputParams) * plainWidth + layerParams * layerWidth;
  return {
    expertBytes: (shape.routedExpertParams * quantisedWidth) / tensorParallel,
    otherBytes: otherBytes / tensorParallel,
  };
}

/** The matrices that narrow the hidden state for the experts and widen it again. The hashed sizes leave them out. */
function projectionParamsOf(shape: ModelShape): number {
  const {
    routedExpertParams,
    routedExperts,
    expertIntermediateSize,
    moeLayers,
    hiddenSize,
    expertDifference,
  } = shape;
  const inputSize = routedExpertParams / (3 * Number(expertIntermediateSize) * routedExperts * moeLayers);
  return expertDifference && inputSize < hiddenSize ? 2 * inputSize * hiddenSize * moeLayers : 0;
}
