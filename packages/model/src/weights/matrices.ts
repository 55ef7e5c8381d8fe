// Lists the language model's matrices with the names that a checkpoint gives them. Norms and biases are left out.
import type { ConfigKeys } from "../config-keys.js";
import { EXPERT_INPUT_KEYS } from "../experts.js";
import type { AttentionLayer, CoreSizes, Experts } from "../shape.js";
import {
  type AttentionContext,
  attentionMatrices,
  type Projection,
  projection,
  sizeOf,
} from "./attention-matrices.js";
import type { MlpNames } from "./naming.js";

export interface Matrix {
  /** The module's possible names, the likeliest first. An expert's list ends with the names of the experts' parent. */
  names: string[];
  role: "embedding" | "output" | "layer" | "expert";
  /** The size of its output. */
  rows: number;
  /** The size of its input. */
  columns: number;
  /** How many matrices it stands for. One expert's matrix may stand for those of all the layer's experts. */
  count: number;
  /** The matrix is part of a tensor that holds all of a layer's experts. */
  isStacked?: boolean;
  /** Servers keep the matrix in the model's dtype, whatever a config says of linear layers. */
  isPlain?: boolean;
}

export interface MatrixContext extends AttentionContext, Experts {
  attention: AttentionLayer[];
  /** The width of each layer's dense block, or 0 where it has none. */
  denseWidths: number[];
  isTied: boolean;
  /** Whether each routed expert is listed, because the quantisation config tells them apart. */
  listsEachExpert: boolean;
}

const DENSE_WIDTH_KEYS = [
  "intermediate_size_mlp",
  "dense_intermediate_size",
  "intermediate_size",
  "ffn_hidden_size",
  "ffn_dim",
  "n_inner",
];
/** The original transformer's ratio, for configs that give no width. */
const DEFAULT_WIDTH_RATIO = 4;

export function* listMatrices(context: MatrixContext): Generator<Matrix> {
  const { keys, naming, hiddenSize } = context;
  const table = { rows: sizeOf(keys, "vocab_size") ?? 0, columns: hiddenSize, count: 1 };
  yield { ...table, names: naming.embedding, role: "embedding" };
  if (!context.isTied) yield { ...table, names: naming.output, role: "output" };
  yield* perLayerInputMatrices(context);

  const moeLayers = new Set(context.moeLayerIndices);
  for (const [index, attention] of context.attention.entries()) {
    const layer = joinNames(naming.layers, [String(index)]);
    const { modules, projections } = attentionMatrices(attention, context);
    yield* layerMatrices(joinNames(layer, modules), projections);
    if (moeLayers.has(index)) yield* moeMatrices(layer, context);
    const width = context.denseWidths[index];
    if (width > 0) {
      yield* layerMatrices(joinNames(layer, naming.mlp), mlpProjections(naming.mlpNames, hiddenSize, width));
    }
  }
}

/** In most families, every layer that has no experts has a dense block of one width. */
export function usualDenseWidths(
  keys: ConfigKeys,
  { type, hiddenSize, layers, moeLayerIndices }: CoreSizes & Experts & { type: string },
): number[] {
  const widthKeys = type === "falcon" ? "ffn_hidden_size" : DENSE_WIDTH_KEYS;
  const width = sizeOf(keys, widthKeys) ?? DEFAULT_WIDTH_RATIO * hiddenSize;
  const moeLayers = new Set(moeLayerIndices);
  return Array.from({ length: layers }, (_, index) => (moeLayers.has(index) ? 0 : width));
}

/** The small Gemma 4 models give each layer an embedding of its own, which can outweigh the layers. */
function* perLayerInputMatrices({ keys, naming, hiddenSize, layers }: MatrixContext): Generator<Matrix> {
  const width = sizeOf(keys, "hidden_size_per_layer_input");
  if (!width) return;
  const roots = naming.layers.map((name) => name.replace(/\.layers$/, ""));
  yield {
    names: joinNames(roots, ["embed_tokens_per_layer"]),
    role: "embedding",
    rows: sizeOf(keys, "vocab_size_per_layer_input") ?? 0,
    columns: layers * width,
    count: 1,
  };
  yield* layerMatrices(roots, [projection("per_layer_model_projection", layers * width, hiddenSize)]);
  for (let index = 0; index < layers; index++) {
    yield* layerMatrices(joinNames(naming.layers, [String(index)]), [
      projection("per_layer_input_gate", width, hiddenSize),
      projection("per_layer_projection", hiddenSize, width),
    ]);
  }
}

function* moeMatrices(layer: string[], context: MatrixContext): Generator<Matrix> {
  const { keys, naming, hiddenSize, routedExperts, sharedIntermediateSize, listsEachExpert } = context;
  const block = joinNames(layer, naming.moe);
  yield* layerMatrices(block, [{ ...projection(naming.router, routedExperts, hiddenSize), isPlain: true }]);
  if (sharedIntermediateSize > 0) {
    const projections = mlpProjections(naming.sharedNames, hiddenSize, sharedIntermediateSize);
    yield* layerMatrices(joinNames(layer, naming.shared), projections);
  }

  const experts = joinNames(block, ["experts"]);
  const inputSize = sizeOf(keys, EXPERT_INPUT_KEYS) ?? hiddenSize;
  if (inputSize !== hiddenSize) {
    yield* layerMatrices(block, [
      projection("fc1_latent_proj", inputSize, hiddenSize),
      projection("fc2_latent_proj", hiddenSize, inputSize),
    ]);
  }
  const width = context.expertIntermediateSize ?? 0;
  const spellings = naming.expertNames.map((names) => mlpProjections(names, inputSize, width));
  const listedExperts = listsEachExpert ? routedExperts : 1;
  for (let expert = 0; expert < listedExperts; expert++) {
    for (const [position, { rows, columns }] of spellings[0].entries()) {
      const leaves = spellings.map((projections) => `${expert}.${projections[position].name}`);
      // Step holds each projection of all of a layer's experts in one tensor, directly under the block.
      const stacks = naming.hasStacksInBlock ? joinNames(block, [spellings[0][position].name]) : [];
      yield {
        names: [...joinNames(experts, leaves), ...stacks, ...experts],
        role: "expert",
        rows,
        columns,
        count: routedExperts / listedExperts,
        isStacked: naming.hasStackedExperts,
      };
    }
  }
}

function mlpProjections({ up, down, isFused }: MlpNames, size: number, width: number): Projection[] {
  const widening = up.map((name) => projection(name, isFused ? 2 * width : width, size));
  return [...widening, projection(down, size, width)];
}

function layerMatrices(modules: string[], projections: Projection[]): Matrix[] {
  return projections.map(({ name, ...matrix }) => ({
    ...matrix,
    names: joinNames(modules, [name]),
    role: "layer",
    count: 1,
  }));
}

/** Puts each child under each parent. An empty child is the parent itself. */
export function joinNames(parents: string[], children: string[]): string[] {
  return parents.flatMap((parent) => children.map((child) => (child ? `${parent}.${child}` : parent)));
}
