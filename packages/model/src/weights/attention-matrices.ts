// Lists the matrices of one attention layer, with the names and sizes that a checkpoint gives them.
import type { ConfigKeys } from "../config-keys.js";
import type {
  AttentionLayer,
  CompressedLayer,
  CoreSizes,
  GqaLayer,
  LinearLayer,
  MlaLayer,
} from "../shape.js";
import type { ModuleNames } from "./naming.js";

export interface Projection {
  /** The matrix's name within its module. */
  name: string;
  /** The size of its output. */
  rows: number;
  /** The size of its input. */
  columns: number;
  /** The model's code keeps the matrix in the model's dtype, whatever the quantisation config says. */
  isPlain?: boolean;
}

export function projection(name: string, rows: number, columns: number): Projection {
  return { name, rows, columns };
}

export interface AttentionContext extends CoreSizes {
  keys: ConfigKeys;
  /** The language model's type. */
  type: string;
  naming: ModuleNames;
}

/** DeepSeek's size of an expanded MLA head, for configs that give none. */
export const DEFAULT_MLA_HEAD_DIM = 128;
/** In these model types, the query projection also gives a gate for each head's output. */
const GATED_QUERIES = /^(qwen3_next|qwen3_5)/;
/** In these, a matrix of its own gives one gate for each head. */
const GATED_HEADS = /^step3p/;
/** transformers' defaults for DeepSeek-V4's low-rank projections. */
const DEFAULT_V4_RANK = 1024;
const DEFAULT_V4_GROUPS = 8;

/** Reads a width. A bad one counts as absent and is no error, since the KV cache and the experts do not need it. */
export function sizeOf(keys: ConfigKeys, names: string | string[]): number | undefined {
  const value = keys.get(names);
  return Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : undefined;
}

/** The names of a layer's attention module, and its matrices. */
export function attentionMatrices(
  layer: AttentionLayer,
  context: AttentionContext,
): { modules: string[]; projections: Projection[] } {
  if (layer.kind === "linear") return linearAttention(layer, context);
  const modules = context.naming.attention;
  if (layer.kind === "none") return { modules, projections: [] };
  if (layer.kind === "compressed") return { modules, projections: compressed(layer, context) };
  return { modules, projections: layer.kind === "gqa" ? gqa(layer, context) : mla(layer, context) };
}

function gqa(layer: GqaLayer, { hiddenSize, attentionHeads, type, naming }: AttentionContext): Projection[] {
  const heads = layer.queryHeads ?? attentionHeads;
  const queries = heads * layer.headDim * (GATED_QUERIES.test(type) ? 2 : 1);
  const keys = layer.kvHeads * layer.headDim;
  const values = layer.kvHeads * layer.valueHeadDim;
  const output = projection(naming.attentionOutput, hiddenSize, heads * layer.valueHeadDim);
  if (naming.fusedQkv) return [projection(naming.fusedQkv, queries + keys + values, hiddenSize), output];

  const projections = [projection("q_proj", queries, hiddenSize), output];
  if (layer.sharesCache) return projections;
  projections.push(projection("k_proj", keys, hiddenSize));
  if (!layer.sharesProjection) projections.push(projection("v_proj", values, hiddenSize));
  if (GATED_HEADS.test(type)) projections.push(projection("g_proj", heads, hiddenSize));
  if (layer.sparse && layer.indexHeadDim) {
    projections.push(
      projection("index_q_proj", layer.sparse.indexHeads * layer.indexHeadDim, hiddenSize),
      projection("index_k_proj", layer.indexHeadDim, hiddenSize),
    );
  }
  return projections;
}

function compressed(layer: CompressedLayer, context: AttentionContext): Projection[] {
  const { hiddenSize, attentionHeads, keys } = context;
  const queries = attentionHeads * layer.headDim;
  const queryRank = sizeOf(keys, "q_lora_rank") ?? DEFAULT_V4_RANK;
  // The output is narrowed in groups of heads before it is mixed.
  const groups = sizeOf(keys, "o_groups") ?? DEFAULT_V4_GROUPS;
  const narrowed = groups * (sizeOf(keys, "o_lora_rank") ?? DEFAULT_V4_RANK);
  const projections = [
    projection("wq_a", queryRank, hiddenSize),
    projection("wq_b", queries, queryRank),
    projection("wkv", layer.headDim, hiddenSize),
    projection("wo_a", narrowed, queries / groups),
    projection("wo_b", hiddenSize, narrowed),
  ];
  const compressor = (module: string, width: number): Projection[] =>
    ["wkv", "wgate"].map((name) => ({
      ...projection(`${module}.${name}`, width, hiddenSize),
      isPlain: true,
    }));
  if (layer.ratio === 0) return projections;
  if (!layer.sparse) return [...projections, ...compressor("compressor", layer.headDim)];
  // A layer with an indexer pools overlapping groups, so it projects each token twice.
  return [
    ...projections,
    ...compressor("compressor", 2 * layer.headDim),
    ...compressor("indexer.compressor", 2 * layer.indexHeadDim),
    projection("indexer.wq_b", layer.sparse.indexHeads * layer.indexHeadDim, queryRank),
    { ...projection("indexer.weights_proj", layer.sparse.indexHeads, hiddenSize), isPlain: true },
  ];
}

function mla(layer: MlaLayer, { hiddenSize, attentionHeads: heads, keys }: AttentionContext): Projection[] {
  const nopeDim = sizeOf(keys, "qk_nope_head_dim") ?? DEFAULT_MLA_HEAD_DIM;
  const valueDim = sizeOf(keys, "v_head_dim") ?? DEFAULT_MLA_HEAD_DIM;
  const queryRank = sizeOf(keys, "q_lora_rank");
  const queries = heads * (nopeDim + layer.ropeHeadDim);
  const projections: Projection[] = [
    projection("kv_a_proj_with_mqa", layer.kvLoraRank + layer.ropeHeadDim, hiddenSize),
    projection("kv_b_proj", heads * (nopeDim + valueDim), layer.kvLoraRank),
    projection("o_proj", hiddenSize, heads * valueDim),
  ];
  if (queryRank) {
    projections.push(
      projection("q_a_proj", queryRank, hiddenSize),
      projection("q_b_proj", queries, queryRank),
    );
  } else {
    projections.push(projection("q_proj", queries, hiddenSize));
  }
  if (layer.sparse && layer.indexHeadDim > 0) {
    const { indexHeads } = layer.sparse;
    projections.push(
      projection("indexer.wq_b", indexHeads * layer.indexHeadDim, queryRank ?? hiddenSize),
      projection("indexer.wk", layer.indexHeadDim, hiddenSize),
      projection("indexer.weights_proj", indexHeads, hiddenSize),
    );
  }
  return projections;
}

function linearAttention(
  layer: LinearLayer,
  { hiddenSize, type }: AttentionContext,
): { modules: string[]; projections: Projection[] } {
  const { valueHeads: heads, valueHeadDim } = layer;
  const values = heads * valueHeadDim;
  const qkv = 2 * layer.keyHeads * layer.keyHeadDim + values;
  const fromHidden = (name: string, rows: number): Projection => projection(name, rows, hiddenSize);
  const output = projection("out_proj", hiddenSize, values);

  if (type === "granitemoehybrid" || type === "nemotron_h") {
    const modules = [type === "nemotron_h" ? "mixer" : "mamba"];
    return { modules, projections: [fromHidden("in_proj", qkv + values + heads), output] };
  }
  if (type.startsWith("minimax")) {
    return {
      modules: ["self_attn"],
      projections: [fromHidden("qkv_proj", qkv), fromHidden("output_gate", values), output],
    };
  }
  if (type === "kimi_linear") {
    const gates = ["f", "g"].flatMap((gate): Projection[] => [
      fromHidden(`${gate}_a_proj`, valueHeadDim),
      projection(`${gate}_b_proj`, values, valueHeadDim),
    ]);
    const inputs = ["q_proj", "k_proj", "v_proj"].map((name) => fromHidden(name, values));
    return {
      modules: ["self_attn"],
      projections: [
        ...inputs,
        ...gates,
        fromHidden("b_proj", heads),
        projection("o_proj", hiddenSize, values),
      ],
    };
  }
  const inputs =
    type === "qwen3_next"
      ? [fromHidden("in_proj_qkvz", qkv + values), fromHidden("in_proj_ba", 2 * heads)]
      : [
          fromHidden("in_proj_qkv", qkv),
          fromHidden("in_proj_z", values),
          fromHidden("in_proj_b", heads),
          fromHidden("in_proj_a", heads),
        ];
  return { modules: ["linear_attn"], projections: [...inputs, output] };
}
