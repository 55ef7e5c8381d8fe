import type { Sizes } from "../attention.js";
import type { Keys } from "../keys.js";
import type { AttentionLayer, GqaLayer, LinearLayer, MlaLayer } from "../shape.js";
import type { Naming } from "./naming.js";

/** A matrix's name within its module, and its outputs and inputs. */
export type Projection = [name: string, rows: number, columns: number];

export interface AttentionContext extends Sizes {
  keys: Keys;
  /** The language model's type. */
  type: string;
  naming: Naming;
}

const DEFAULT_MLA_HEAD_DIM = 128;
/** Their query projection also gives a gate for each head's output. */
const GATED_QUERIES = /^(qwen3_next|qwen3_5)/;

/** A width, or undefined. Nothing here refuses a config, since the cache and the experts do not depend on it. */
export function sizeOf(keys: Keys, names: string | string[]): number | undefined {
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
  const output: Projection = [naming.attentionOutput, hiddenSize, attentionHeads * layer.valueHeadDim];
  if (naming.fusedQkv) return [[naming.fusedQkv, queries + keys + values, hiddenSize], output];
  return [
    ["q_proj", queries, hiddenSize],
    ["k_proj", keys, hiddenSize],
    ["v_proj", values, hiddenSize],
    output,
  ];
}

function mla(layer: MlaLayer, { hiddenSize, attentionHeads: heads, keys }: AttentionContext): Projection[] {
  const plainDim = sizeOf(keys, "qk_nope_head_dim") ?? DEFAULT_MLA_HEAD_DIM;
  const valueDim = sizeOf(keys, "v_head_dim") ?? DEFAULT_MLA_HEAD_DIM;
  const queryRank = sizeOf(keys, "q_lora_rank");
  const queries = heads * (plainDim + layer.ropeHeadDim);
  const projections: Projection[] = [
    ["kv_a_proj_with_mqa", layer.kvLoraRank + layer.ropeHeadDim, hiddenSize],
    ["kv_b_proj", heads * (plainDim + valueDim), layer.kvLoraRank],
    ["o_proj", hiddenSize, heads * valueDim],
  ];
  if (queryRank) projections.push(["q_a_proj", queryRank, hiddenSize], ["q_b_proj", queries, queryRank]);
  else projections.push(["q_proj", queries, hiddenSize]);
  if (layer.indexHeadDim > 0) {
    const indexHeads = sizeOf(keys, "index_n_heads") ?? 1;
    projections.push(
      ["indexer.wq_b", indexHeads * layer.indexHeadDim, queryRank ?? hiddenSize],
      ["indexer.wk", layer.indexHeadDim, hiddenSize],
      ["indexer.weights_proj", indexHeads, hiddenSize],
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
  const from = (name: string, rows: number): Projection => [name, rows, hiddenSize];
  const output: Projection = ["out_proj", hiddenSize, values];

  if (type === "granitemoehybrid") {
    return { modules: ["mamba"], projections: [from("in_proj", qkv + values + heads), output] };
  }
  if (type.startsWith("minimax")) {
    return {
      modules: ["self_attn"],
      projections: [from("qkv_proj", qkv), from("output_gate", values), output],
    };
  }
  if (type === "kimi_linear") {
    const gates = ["f", "g"].flatMap((gate): Projection[] => [
      from(`${gate}_a_proj`, valueHeadDim),
      [`${gate}_b_proj`, values, valueHeadDim],
    ]);
    const inputs = ["q_proj", "k_proj", "v_proj"].map((name) => from(name, values));
    return {
      modules: ["self_attn"],
      projections: [...inputs, ...gates, from("b_proj", heads), ["o_proj", hiddenSize, values]],
    };
  }
  const inputs =
    type === "qwen3_next"
      ? [from("in_proj_qkvz", qkv + values), from("in_proj_ba", 2 * heads)]
      : [
          from("in_proj_qkv", qkv),
          from("in_proj_z", values),
          from("in_proj_b", heads),
          from("in_proj_a", heads),
        ];
  return { modules: ["linear_attn"], projections: [...inputs, output] };
}
