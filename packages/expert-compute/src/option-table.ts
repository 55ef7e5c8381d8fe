// The options that choose a backend and describe a model. `@llmkit/expert` spreads them into its own table.
import { integer, oneOf, option, path, pathOrName, showGiven, type ValueType, word } from "@llmkit/core";
import { revisionOption } from "@llmkit/model/option-table";
import { type BackendName, backendNames, type KernelName, kernelNames } from "./backends/names.js";
import { floatFormats, type WeightFormat, weightFormats } from "./weight-format.js";

export type { BackendName, KernelName, WeightFormat };

/** What a model without a config is taken to be. The sizes are those of a Llama 2 7B feed-forward block. */
export const modelDefaults = {
  hiddenSize: 4096,
  intermediateSize: 11008,
  dtype: "fp32",
  numExperts: 1,
  numLayers: 1,
  /** As in DeepSeek-V3 and Qwen3. A layer of fewer experts uses them all. */
  topK: 8,
} as const;

const MAX_MATRIX_SIDE = 2 ** 24;
const MAX_EXPERTS = 65_536;

/** The number of a layer, or of an expert in its layer. The protocols send both as 32-bit integers. */
export const layerOrExpertIndex: ValueType<number> = integer({ min: 0, max: 2 ** 31 - 1 });

const device: ValueType<string> = {
  ...word,
  findProblem(given) {
    if (typeof given === "string" && /^(auto|cpu|cuda(:\d{1,4})?)$/.test(given)) return undefined;
    return `must be auto, cpu, cuda or cuda:N, got ${showGiven(given)}`;
  },
};

export const backendOptions = {
  backend: option({
    type: oneOf(["auto", ...backendNames]),
    help: "What computes the experts; auto takes the fastest that loads for the device",
    default: "auto",
  }),
  device: option({
    type: device,
    help: "Where to compute: cpu, cuda or cuda:N; auto is the CPU, unless the backend is cuda or tfjs",
    default: "auto",
  }),
  computeThreads: option({
    type: integer({ min: 1, max: 1024 }),
    help: "Threads that compute the experts",
    defaultText: "the usable CPUs",
  }),
  kernel: option({
    type: oneOf(kernelNames),
    help: "The native backend's kernel",
    defaultText: "the fastest",
  }),
  numaNode: option({
    type: integer({ min: 0, max: 4095 }),
    help: "Keep the native backend's threads and weights on this NUMA node",
  }),
};

// None of these has a `default`, because a config's value takes the place of any that is left out.
export const modelOptions = {
  model: option({
    type: pathOrName,
    help: "A config.json, its folder or a hub name; it fixes the sizes, and the weights are seeded",
  }),
  revision: revisionOption,
  weights: option({
    type: path,
    help: "A checkpoint to load: a GGUF file, a safetensors file, or their folder",
  }),
  hiddenSize: option({
    type: integer({ min: 1, max: MAX_MATRIX_SIDE }),
    help: "An expert's hidden size",
    defaultText: `the model's, or ${modelDefaults.hiddenSize}`,
  }),
  intermediateSize: option({
    type: integer({ min: 1, max: MAX_MATRIX_SIDE }),
    help: "An expert's intermediate size",
    defaultText: `the model's, or ${modelDefaults.intermediateSize}`,
  }),
  dtype: option({
    type: oneOf(floatFormats),
    help: "The dtype of the hidden states, and of weights that have no format of their own",
    defaultText: `the model's, or ${modelDefaults.dtype}`,
  }),
  weightFormat: option({
    type: oneOf(weightFormats),
    help: "The format of the weights",
    defaultText: "the model's own, or the dtype",
  }),
  numExperts: option({
    type: integer({ min: 1, max: MAX_EXPERTS }),
    help: "Experts in each layer of a model without a config",
    defaultText: String(modelDefaults.numExperts),
  }),
  numLayers: option({
    type: integer({ min: 1, max: 10_000 }),
    help: "MoE layers in a model without a config",
    defaultText: String(modelDefaults.numLayers),
  }),
  topK: option({
    type: integer({ min: 1, max: MAX_EXPERTS }),
    help: "Experts that each token goes through; a server that is given it refuses any other count",
    defaultText: `the model's, or up to ${modelDefaults.topK}`,
  }),
};
