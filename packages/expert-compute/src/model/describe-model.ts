// Works out what a model's routed experts look like, from its config or from options.
import { stat } from "node:fs/promises";
import { dirname } from "node:path";
import { type CheckedOptions, checkOptions, checkValue, type OptionsOf } from "@llmkit/core";
import type { ModelShape } from "@llmkit/model";
import type { Warning } from "@llmkit/results";
import { ExpertError } from "../error.js";
import { modelDefaults, modelOptions } from "../option-table.js";
import type { WeightFormat } from "../weight-format.js";
import { checkShape } from "../weights.js";
import { badCheckpoint } from "./checkpoint-errors.js";
import { countUp } from "./choice.js";
import { storedFormat } from "./stored-format.js";
import type { MoeModel } from "./types.js";

/** The config is `model`, or else lies beside `weights`. Without either, the sizes come from the other options. */
export interface ModelOptions extends OptionsOf<typeof modelOptions> {
  signal?: AbortSignal;
}

type CheckedModelOptions = CheckedOptions<typeof modelOptions>;

export async function describeModel(given: ModelOptions): Promise<MoeModel> {
  const options = checkOptions(modelOptions, given, ExpertError);
  const config = await loadConfig(options, given.signal);
  const model = config ? await fromConfig(config, options) : fromOptions(options);
  const topK = checkValue("topK", modelOptions.topK.type, options.topK ?? model.topK, ExpertError);
  if (topK > model.numExperts) {
    throw ExpertError.invalidOption(
      "topK",
      `must be at most the ${model.numExperts} experts of a layer, got ${topK}`,
    );
  }
  return { ...model, topK };
}

function fromOptions(options: CheckedModelOptions): MoeModel {
  const numExperts = options.numExperts ?? modelDefaults.numExperts;
  return {
    hiddenSize: options.hiddenSize ?? modelDefaults.hiddenSize,
    intermediateSize: options.intermediateSize ?? modelDefaults.intermediateSize,
    dtype: options.dtype ?? modelDefaults.dtype,
    numExperts,
    topK: Math.min(modelDefaults.topK, numExperts),
    moeLayers: countUp(options.numLayers ?? modelDefaults.numLayers),
    warnings: [],
  };
}

/** The option that a fault in the config is blamed on. */
function configOptionOf({ model }: CheckedModelOptions): string {
  return model ? "model" : "weights";
}

async function loadConfig(
  options: CheckedModelOptions,
  signal?: AbortSignal,
): Promise<ModelShape | undefined> {
  const weightsFolder = options.weights === undefined ? undefined : await folderOfCheckpoint(options.weights);
  const source = options.model ?? weightsFolder;
  if (source === undefined) return undefined;
  // The package is loaded only here, so that a single expert starts without it.
  const { loadModel, ModelError } = await import("@llmkit/model");
  return loadModel(source, { signal }).catch((cause) => {
    if (!(cause instanceof ModelError)) throw cause;
    throw new ExpertError("bad-model", cause.message, { cause, option: configOptionOf(options) });
  });
}

async function folderOfCheckpoint(path: string): Promise<string> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats) throw badCheckpoint(`no such folder or file: ${path}`);
  return stats.isFile() ? dirname(path) : path;
}

async function fromConfig(config: ModelShape, options: CheckedModelOptions): Promise<MoeModel> {
  const refusal = whyUnsupported(config, options.weights !== undefined);
  if (refusal) throw new ExpertError("unsupported-model", refusal, { option: configOptionOf(options) });

  const sizes = {
    hiddenSize: config.hiddenSize,
    intermediateSize: Number(config.expertIntermediateSize),
    numExperts: checkValue("numExperts", modelOptions.numExperts.type, config.routedExperts, ExpertError),
    numLayers: config.moeLayers,
  };
  for (const option of Object.keys(sizes) as (keyof typeof sizes)[]) {
    const given = options[option];
    if (given !== undefined && given !== sizes[option]) {
      throw ExpertError.invalidOption(
        option,
        `must be the model's, ${sizes[option]}, or be left out; got ${given}`,
      );
    }
  }

  const blockSize = config.quantization?.blockSize;
  return {
    ...checkShape({ ...sizes, dtype: await chooseFormat(config, options) }),
    numExperts: sizes.numExperts,
    topK: config.topK,
    moeLayers: config.moeLayerIndices,
    warnings: warningsOf(config),
    fp8Block: blockSize ? { rows: blockSize[0], columns: blockSize[1] } : undefined,
  };
}

async function chooseFormat(
  config: ModelShape,
  { dtype, weights }: CheckedModelOptions,
): Promise<WeightFormat> {
  if (dtype !== undefined) return dtype;
  if (config.dtypeStated || weights === undefined) return config.dtype;
  // The checkpoint decides, as it does in transformers, so that fp32 weights are not rounded unasked.
  return (await storedFormat(weights)) ?? config.dtype;
}

function warningsOf(config: ModelShape): Warning[] {
  const warnings: Warning[] = config.warning ? [config.warning] : [];
  if (config.quantization) {
    const message =
      "the model's FP8 weights are widened as they load, so a pass reads more bytes than an FP8 kernel would";
    warnings.push({ code: "dequantized", severity: "note", message });
  }
  if (!config.knownFamily) {
    const message = "the model's family is not known, so its experts are taken to be plain SiLU ones";
    warnings.push({ code: "unknown-family", severity: "note", message });
  }
  return warnings;
}

/** Says why the model's experts cannot be computed here, if they cannot. */
function whyUnsupported(config: ModelShape, hasCheckpoint: boolean): string | undefined {
  if (!config.isMoe) return "the model has no routed experts";
  if (config.expertDifference) {
    return `the model's experts have ${config.expertDifference}; only down(silu(gate(x)) * up(x)) is computed`;
  }
  if (hasCheckpoint && config.routingScalesInputs) {
    return "the model's routing weights scale its experts' inputs, and a weighted sum would give other answers";
  }
  const { quantization } = config;
  if (!quantization) return undefined;
  const isFp8 = quantization.method === "fp8";
  if (isFp8 && quantization.blockSize) return undefined;
  const name = isFp8 ? "fp8 without block scales" : quantization.method;
  return `the model's quantisation is ${name}; only fp32, bf16, fp16 and block-scaled fp8 are computed`;
}
