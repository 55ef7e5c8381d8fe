// What a model's routed experts look like, from its config or from options.
import { stat } from "node:fs/promises";
import { dirname } from "node:path";
import { formatRanges } from "@llmkit/core";
import type { ModelShape } from "@llmkit/model";
import type { Warning } from "@llmkit/results";
import { ExpertError } from "../error.js";
import { checkInteger, expertDefaults, invalidOption } from "../options.js";
import { checkShape, type ExpertShape } from "../weights.js";
import { storedDtype } from "./stored-dtype.js";

export interface ModelOptions extends Partial<ExpertShape> {
  /** A `config.json`, its folder or a name on the hub. It fixes the sizes, and the weights are seeded. */
  model?: string;
  /** A safetensors checkpoint: its folder, or its one file. The config lies beside it, unless `model` is given. */
  weights?: string;
  /** In each layer, and the layers, where there is no config. Both default to 1. */
  numExperts?: number;
  numLayers?: number;
  /** Experts a token. Default: the config's, or else 8 or as many as there are. */
  topK?: number;
  signal?: AbortSignal;
}

export interface Layout extends ExpertShape {
  numExperts: number;
  topK: number;
  moeLayers: number[];
}

export interface Model extends Layout {
  /** The rows and columns that share an FP8 scale in the checkpoint. */
  fp8Block?: [number, number];
  warnings: Warning[];
}

const USUAL_TOP_K = 8;

export async function describeModel(options: ModelOptions): Promise<Model> {
  const config = await loadConfig(options);
  // As transformers does, so that an fp32 checkpoint is not rounded unasked.
  if (config && !config.dtypeStated && options.dtype === undefined && options.weights !== undefined)
    config.dtype = (await storedDtype(options.weights)) ?? config.dtype;
  const model = config ? fromConfig(config, options) : fromOptions(options);
  const topK = checkInteger("topK", options.topK ?? model.topK);
  if (topK > model.numExperts)
    throw invalidOption(
      "topK",
      `topK must be at most the ${model.numExperts} experts of a layer, got ${topK}`,
    );
  return { ...model, topK };
}

function fromOptions(options: ModelOptions): Model {
  const { hiddenSize = expertDefaults.hiddenSize, intermediateSize = expertDefaults.intermediateSize } =
    options;
  const numExperts = checkInteger("numExperts", options.numExperts ?? 1);
  return {
    ...checkShape({ hiddenSize, intermediateSize, dtype: options.dtype ?? expertDefaults.dtype }),
    numExperts,
    topK: Math.min(USUAL_TOP_K, numExperts),
    moeLayers: countUp(checkInteger("numLayers", options.numLayers ?? 1)),
    warnings: [],
  };
}

async function loadConfig({ model, weights, signal }: ModelOptions): Promise<ModelShape | undefined> {
  const found = weights === undefined ? undefined : await stat(weights).catch(() => undefined);
  if (weights !== undefined && !found)
    throw new ExpertError("bad-checkpoint", `no such folder or file: ${weights}`, { option: "weights" });
  const source = model ?? (weights !== undefined && found?.isFile() ? dirname(weights) : weights);
  if (source === undefined) return undefined;
  // Loaded here, so that a single expert starts without it.
  const { loadModel, ModelError } = await import("@llmkit/model");
  return loadModel(source, { signal }).catch((cause) => {
    if (!(cause instanceof ModelError)) throw cause;
    throw new ExpertError("bad-model", cause.message, { cause, option: model ? "model" : "weights" });
  });
}

function fromConfig(config: ModelShape, options: ModelOptions): Model {
  const refusal = refusalOf(config, options.weights !== undefined);
  if (refusal)
    throw new ExpertError("unsupported-model", refusal, { option: options.model ? "model" : "weights" });
  const sizes = {
    hiddenSize: config.hiddenSize,
    intermediateSize: Number(config.expertIntermediateSize),
    numExperts: checkInteger("numExperts", config.routedExperts),
    numLayers: config.moeLayers,
  };
  for (const [option, size] of Object.entries(sizes) as [keyof typeof sizes, number][]) {
    if ((options[option] ?? size) !== size)
      throw invalidOption(
        option,
        `${option} must be the model's, ${size}, or be left out; got ${options[option]}`,
      );
  }
  const shape = checkShape({ ...sizes, dtype: options.dtype ?? config.dtype });
  const warnings: Warning[] = config.warning ? [config.warning] : [];
  if (config.quantization) {
    const message = `the model's FP8 weights are widened as they load, so a pass reads more bytes than an FP8 kernel would`;
    warnings.push({ code: "dequantized", message });
  }
  if (!config.knownFamily) {
    const message = "the model's family is not known, so its experts are taken to be plain SiLU ones";
    warnings.push({ code: "unknown-family", message });
  }
  return {
    ...shape,
    ...{ numExperts: sizes.numExperts, topK: config.topK, moeLayers: config.moeLayerIndices, warnings },
    fp8Block: config.quantization?.blockSize ?? undefined,
  };
}

function refusalOf(config: ModelShape, hasWeights: boolean): string | undefined {
  const { quantization: format } = config;
  if (!config.isMoe) return "the model has no routed experts";
  if (config.expertDifference)
    return `the model's experts have ${config.expertDifference}; only down(silu(gate(x)) * up(x)) is computed`;
  if (hasWeights && config.routingScalesInputs)
    return "the model's routing weights scale its experts' inputs, and a weighted sum would give other answers";
  if (!format || (format.method === "fp8" && format.blockSize)) return undefined;
  const name = format.method === "fp8" ? "fp8 without block scales" : format.method;
  return `the model's quantisation is ${name}; only fp32, bf16, fp16 and block-scaled fp8 are computed`;
}

export function countUp(count: number): number[] {
  return Array.from({ length: count }, (_, index) => index);
}

/** The user's choice of layers or experts, sorted, if all of it exists. */
export function checkChosen(
  option: "layers" | "experts",
  chosen: readonly number[],
  all: readonly number[],
): number[] {
  const sorted = [...new Set(chosen)].sort((a, b) => a - b);
  const known = new Set(all);
  const strangers = sorted.filter((each) => !known.has(each));
  // They travel in a header, which gRPC clients limit to 8 KiB.
  if (formatRanges(sorted).length > 3000)
    throw invalidOption(option, `${option} is too scattered; use longer ranges`);
  if (sorted.length > 0 && strangers.length === 0) return sorted;
  const what = option === "layers" ? "MoE layers" : "experts";
  throw invalidOption(
    option,
    `${option} must be among the ${what} ${formatRanges(all)}, got ${formatRanges(strangers) || "none"}`,
  );
}
