// Lists the matrices of one attention layer, with the names and sizes that a checkpoint gives them.
import type { ConfigKeys } from "../config-keys.js";
import type { AttentionLayer, CoreSizes, GqaLayer, LinearLayer, MlaLayer } from "../shape.js";
import type { ModuleNames } from "./naming.js";

export interface Projection {
  /** The matrix's name within its module. */
  name: string;
  /** The size of its output. */
  rows: number;
  /** The size of its input. */
  columns: number;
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
  const projections = layer.kind === "gqa" ? gqa(layer, context) : mla(layer, context);
  return { modules: context.naming.attention, projections };
}

function gqa(layer: GqaLayer, { hiddenSize, attentionHeads, type, naming }: AttentionContext): Projection[] {
  const queries = attentionHeads * layer.headDim * (GATED_QUERIES.test(type) ? 2 : 1);
  const keys = layer.kvHeads * layer.headDim;
  const values = layer.kvHeads * layer.valueHeadDim;
  const output = projection(naming.attentionOutput, hiddenSize, attentionHeads * layer.valueHeadDim);
  if (naming.fusedQkv) return [projection(naming.fusedQkv, queries + keys + values, hiddenSize), output];
  return [
    projection("q_proj", queries, hiddenSize),
    projection("k_proj", keys, hiddenSize),
    projection("v_proj", values, hiddenSize),
    output,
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
  if (layer.indexHeadDim > 0) {
    const indexHeads = sizeOf(keys, "index_n_heads") ?? 1;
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

  if (type === "granitemoehybrid") {
    return { modules: ["mamba"], projections: [fromHidden("in_proj", qkv + values + heads), output] };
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
