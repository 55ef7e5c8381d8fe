// What checkpoints call their routed experts' tensors.
import type { MatrixName } from "../weights.js";
import { badCheckpoint, unsupportedCheckpoint } from "./checkpoint-errors.js";

// The pattern is anchored, so that a speculative head, a vision tower or a talker with experts of its own is left alone.
const LAYER = /(?:(?:model|language_model|thinker)\.)*layers\.(?<layer>\d+)\./.source;
const EXPERTS = /(?:mlp|block_sparse_moe|feed_forward)\.experts\./.source;
const EXPERT_TENSOR = new RegExp(`^(?<prefix>${LAYER}${EXPERTS})(?:(?<expert>\\d+)\\.)?(?<suffix>.+)$`);

type MatrixSuffixes = Record<MatrixName, string>;

/** DeepSeek names its tensors as Qwen does. */
const QWEN_SUFFIXES: MatrixSuffixes = {
  gate: "gate_proj.weight",
  up: "up_proj.weight",
  down: "down_proj.weight",
};
const MIXTRAL_SUFFIXES: MatrixSuffixes = { gate: "w1.weight", up: "w3.weight", down: "w2.weight" };
const FUSED_SUFFIXES: MatrixSuffixes = { gate: "gate_up_proj", up: "gate_up_proj", down: "down_proj" };

/** An FP8 tensor's scales have its name with this after it. */
export const SCALE_SUFFIX = "_scale_inv";

export interface LayerNaming {
  /** Whether one tensor holds all experts, with each one's gate before its up. */
  isFused: boolean;
  nameOf(expert: number, matrix: MatrixName): string;
}

interface ExpertTensorName {
  name: string;
  layer: number;
  /** The name up to the expert's number, such as `model.layers.3.mlp.experts.`. */
  prefix: string;
  /** The name after the expert's number, such as `gate_proj.weight`. */
  suffix: string;
  /** A fused tensor's name has no expert's number. */
  isFused: boolean;
}

function parseName(name: string): ExpertTensorName | undefined {
  const parts = EXPERT_TENSOR.exec(name)?.groups;
  if (!parts) return undefined;
  const { layer, prefix, expert, suffix } = parts;
  return { name, layer: Number(layer), prefix, suffix, isFused: expert === undefined };
}

/** Whether the tensor is a routed expert's, and is not the scales of one. */
export function isExpertWeights(name: string): boolean {
  return EXPERT_TENSOR.test(name) && !name.endsWith(SCALE_SUFFIX);
}

/** Each layer's naming, from the names of all the checkpoint's tensors. */
export function namingsOf(names: readonly string[], layers: readonly number[]): Map<number, LayerNaming> {
  const tensorsByLayer = new Map<number, ExpertTensorName[]>(layers.map((layer) => [layer, []]));
  for (const name of names) {
    const tensor = parseName(name);
    if (tensor) tensorsByLayer.get(tensor.layer)?.push(tensor);
  }
  return new Map([...tensorsByLayer].map(([layer, tensors]) => [layer, namingOf(layer, tensors)]));
}

/** Refuses a layer whose experts have any tensor beyond three matrices and their scales. */
function namingOf(layer: number, tensors: readonly ExpertTensorName[]): LayerNaming {
  if (tensors.length === 0) {
    const example = `model.layers.${layer}.mlp.experts.0.gate_proj.weight`;
    throw badCheckpoint(
      `the checkpoint has no experts for layer ${layer} in a known naming, such as ${example}`,
    );
  }
  const { prefix, isFused } = tensors[0];
  const suffixes = isFused ? FUSED_SUFFIXES : separateSuffixesOf(tensors);

  const knownSuffixes = Object.values(suffixes).flatMap((suffix) => [suffix, suffix + SCALE_SUFFIX]);
  const unknown = tensors.find(
    (tensor) =>
      !knownSuffixes.includes(tensor.suffix) || tensor.prefix !== prefix || tensor.isFused !== isFused,
  );
  if (unknown) {
    const meaning = unknown.suffix.includes("bias") ? "biases" : "another quantisation or form of expert";
    throw unsupportedCheckpoint(
      `the checkpoint's ${unknown.name} means ${meaning}, which cannot be computed as the model does`,
    );
  }

  return {
    isFused,
    nameOf: (expert, matrix) =>
      isFused ? prefix + suffixes[matrix] : `${prefix}${expert}.${suffixes[matrix]}`,
  };
}

function separateSuffixesOf(tensors: readonly ExpertTensorName[]): MatrixSuffixes {
  const isInUse = ({ down }: MatrixSuffixes): boolean => tensors.some(({ suffix }) => suffix === down);
  return [QWEN_SUFFIXES, MIXTRAL_SUFFIXES].find(isInUse) ?? QWEN_SUFFIXES;
}
