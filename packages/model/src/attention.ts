// Reads what each attention layer keeps for a token or a sequence: GQA heads, an MLA latent, or a linear state.

import type { ConfigKeys } from "./config-keys.js";
import type { Family } from "./families.js";
import { readLayerTypes, slidingWindow } from "./layer-types.js";
import { readLinearLayer } from "./linear-layer.js";
import type { AttentionLayer, CoreSizes, GqaLayer, MlaLayer, SparseAttention } from "./shape.js";

const KV_HEADS_KEYS = ["num_key_value_heads", "num_kv_heads", "n_head_kv", "num_attention_groups"];

/** transformers' defaults for DeepSeek-V3.2 and GLM-5. */
const DEFAULT_INDEX_TOP_K = 2048;
const DEFAULT_INDEXER_OFFSET = 2;

export function readAttention(
  keys: ConfigKeys,
  sizes: CoreSizes,
  modelType: string,
  family?: Family,
): AttentionLayer[] {
  const types = readLayerTypes(keys, sizes.layers, family);
  const full = keys.find("kv_lora_rank") ? readMla(keys) : readGqa(keys, sizes, modelType);
  const linear = readLinearLayer(keys, {
    modelType,
    isUsed: types.includes("linear"),
    attentionHeads: sizes.attentionHeads,
    fullLayer: full,
  });

  if (types.includes("indexed")) {
    if (full.kind !== "mla" || types.includes("full")) {
      throw keys.unsupported("layer_types", "sparse attention outside a model of sparse latent layers");
    }
    // This throws if the key is missing.
    keys.requiredInteger("index_head_dim");
  }

  const hasOwnIndexer =
    full.kind === "mla" && full.sparse ? readIndexerLayers(keys, sizes.layers) : undefined;
  return types.map((type, index) => {
    if (type === "full" || type === "indexed") {
      return hasOwnIndexer?.[index] === false ? { ...full, indexHeadDim: 0 } : { ...full };
    }
    if (type === "linear" && linear) return { ...linear };
    if (full.kind === "mla") throw keys.unsupported("kv_lora_rank", "latent attention in windowed layers");
    if (type === "chunked") {
      return { ...full, window: { kind: type, tokens: keys.requiredInteger("attention_chunk_size") } };
    }
    const tokens = slidingWindow(keys);
    if (!tokens) {
      throw keys.missing("sliding_window", "layer_types has sliding layers, and no window is in use");
    }
    return { ...full, window: { kind: "sliding", tokens } };
  });
}

function readMla(keys: ConfigKeys): MlaLayer {
  // These keys size the heads that the latent vector expands to, which are not cached.
  keys.markRead(...KV_HEADS_KEYS, "head_dim", "qk_head_dim", "qk_nope_head_dim", "v_head_dim");
  if (keys.flag("use_mla") === false) throw keys.unsupported("use_mla", "an unused kv_lora_rank");
  const layer: MlaLayer = {
    kind: "mla",
    kvLoraRank: keys.requiredInteger("kv_lora_rank"),
    ropeHeadDim: keys.requiredInteger("qk_rope_head_dim", 0),
    indexHeadDim: 0,
  };
  if (!keys.find(["index_head_dim", "index_topk", "index_n_heads"])) return layer;
  return { ...layer, indexHeadDim: keys.requiredInteger("index_head_dim"), sparse: readIndexer(keys) };
}

export function readIndexer(keys: ConfigKeys): SparseAttention {
  return {
    topK: keys.optionalInteger("index_topk") ?? DEFAULT_INDEX_TOP_K,
    indexHeads: keys.optionalInteger("index_n_heads") ?? 1,
  };
}

/** Whether each layer has an indexer of its own. The others reuse the tokens that the last one chose. */
function readIndexerLayers(keys: ConfigKeys, layers: number): boolean[] {
  const period = Math.max(1, keys.optionalInteger("index_topk_freq", 0) ?? 1);
  const offset = keys.optionalInteger("index_skip_topk_offset") ?? DEFAULT_INDEXER_OFFSET;
  const meanings = { full: true, shared: false, F: true, S: false };
  return (
    keys.perLayer(["indexer_types", "index_topk_pattern"], layers, meanings) ??
    Array.from({ length: layers }, (_, index) => Math.max(0, index - offset + 1) % period === 0)
  );
}

export function readGqa(
  keys: ConfigKeys,
  { hiddenSize, attentionHeads }: CoreSizes,
  modelType: string,
): GqaLayer {
  if (keys.get(["qk_rope_head_dim", "qk_nope_head_dim"])) {
    throw keys.missing("kv_lora_rank", "the config has other keys of latent attention");
  }
  const kvHeads = readKvHeads(keys, modelType) ?? attentionHeads;
  if (attentionHeads % kvHeads !== 0) {
    throw keys.invalid(KV_HEADS_KEYS, `a divisor of the ${attentionHeads} attention heads`);
  }
  const headDim =
    keys.optionalInteger(["head_dim", "attention_head_dim", "kv_channels"]) ?? hiddenSize / attentionHeads;
  if (!Number.isInteger(headDim)) {
    throw keys.missing("head_dim", `${attentionHeads} heads do not divide the hidden size of ${hiddenSize}`);
  }
  return {
    kind: "gqa",
    kvHeads,
    headDim,
    valueHeadDim: keys.optionalInteger("v_head_dim") ?? headDim,
    window: null,
  };
}

function readKvHeads(keys: ConfigKeys, modelType: string): number | undefined {
  const stated = keys.optionalInteger(KV_HEADS_KEYS);
  const multiQuery = keys.flag("multi_query");
  // Falcon-7B's config counts 71 KV heads and has one; Falcon-40B's says multi-query and has 8.
  if (multiQuery && !keys.flag("new_decoder_architecture")) return 1;
  // ChatGLM has keys of its own.
  if (keys.flag("multi_query_attention")) return keys.requiredInteger("multi_query_group_num");
  keys.markRead("multi_query_group_num");
  // DBRX and MPT keep their attention's keys in a section.
  const section = keys.section("attn_config");
  if (modelType === "dbrx") return section?.requiredInteger("kv_n_heads");
  const type = section?.text("attn_type");
  if (type === "multiquery_attention") return 1;
  if (type === "grouped_query_attention") return section?.requiredInteger("kv_n_heads");
  return section?.optionalInteger("kv_n_heads") ?? stated;
}
