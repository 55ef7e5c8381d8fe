// Decides which kind of attention each layer has. A list in the config decides, or else a rule gives the pattern.

import type { ConfigKeys } from "./config-keys.js";
import type { Family } from "./families.js";

/** `indexed` is sparse latent attention, in which an indexer picks the tokens to attend to. */
export type LayerType = "full" | "indexed" | "sliding" | "chunked" | "linear";

export const MAX_CONTEXT_KEYS = ["max_position_embeddings", "max_seq_len", "n_positions", "model_max_length"];

const LAYER_TYPE_NAMES: Record<string, LayerType> = {
  full_attention: "full",
  attention: "full",
  indexed_attention: "indexed",
  deepseek_sparse_attention: "indexed",
  sliding_attention: "sliding",
  chunked_attention: "chunked",
  linear_attention: "linear",
  mamba: "linear",
};

/** Each layer's type, from the config's list or else from the family's rule. */
export function readLayerTypes(keys: ConfigKeys, layers: number, family: Family | undefined): LayerType[] {
  const listed =
    keys.perLayer("layer_types", layers, LAYER_TYPE_NAMES) ??
    keys.perLayer<LayerType>("attn_type_list", layers, { 0: "linear", 1: "full" }) ??
    mimoLayerTypes(keys, layers, family) ??
    kimiLayerTypes(keys, layers);
  const types = listed ?? typesByRule(keys, layers, family);
  keys.markRead("sliding_window", "use_sliding_window", "max_window_layers");
  // Gemma 2 states its window twice.
  keys.markReadIfEqual("sliding_window_size", keys.get("sliding_window"));
  if (listed) {
    keys.markRead("sliding_window_pattern", "_sliding_window_pattern", "full_attention_interval");
    keys.markRead("attn_type_list", "attention_chunk_size", "hybrid_layer_pattern");
  }
  return types;
}

/** Qwen's configs name a window and turn it off with another key; others write 0 or -1 for none. */
export function slidingWindow(keys: ConfigKeys): number | undefined {
  if (keys.has("use_sliding_window") && !keys.flag("use_sliding_window")) return undefined;
  const tokens = keys.optionalInteger("sliding_window", -1) ?? 0;
  return tokens > 0 ? tokens : undefined;
}

function typesByRule(keys: ConfigKeys, layers: number, family: Family | undefined): LayerType[] {
  const eachLayer = (typeOf: (index: number) => LayerType): LayerType[] =>
    Array.from({ length: layers }, (_, index) => typeOf(index));

  const interval = keys.optionalInteger("full_attention_interval");
  if (interval) return eachLayer((index) => ((index + 1) % interval === 0 ? "full" : "linear"));

  const window = slidingWindow(keys);
  if (window) {
    const isSlidingLayer = family?.isSlidingLayer;
    if (isSlidingLayer) return eachLayer((index) => (isSlidingLayer(index, keys) ? "sliding" : "full"));
    // A window that spans the whole context changes nothing.
    if (window < (keys.optionalInteger(MAX_CONTEXT_KEYS) ?? Number.POSITIVE_INFINITY)) {
      throw keys.missing("layer_types", "sliding_window is set, and nothing says which layers use it");
    }
  }

  if (keys.optionalInteger("attention_chunk_size")) {
    // Llama 4 chunks the layers that have RoPE, which `no_rope_layers` marks with 1, despite its name.
    if (keys.layerNumbers("no_rope_layers")?.length) {
      return keys.perLayer<LayerType>("no_rope_layers", layers, { 0: "full", 1: "chunked" }) ?? [];
    }
    const period = keys.requiredInteger("no_rope_layer_interval");
    return eachLayer((index) => ((index + 1) % period === 0 ? "full" : "chunked"));
  }
  return eachLayer(() => "full");
}

/** Other families use the same key for other kinds of layer. */
function mimoLayerTypes(keys: ConfigKeys, layers: number, family?: Family): LayerType[] | undefined {
  if (family?.layout !== "mimo") return undefined;
  return keys.perLayer<LayerType>("hybrid_layer_pattern", layers, { 0: "full", 1: "sliding" });
}

function kimiLayerTypes(keys: ConfigKeys, layers: number): LayerType[] | undefined {
  const section = keys.section("linear_attn_config");
  if (!section) return undefined;
  const linear = section.layerNumbers("kda_layers");
  if (!linear) throw section.missing("kda_layers");
  const full = section.layerNumbers("full_attn_layers");
  // Both lists count from 1.
  return Array.from({ length: layers }, (_, i) => {
    const isLinear = linear.includes(i + 1);
    if (full?.includes(i + 1) === isLinear) {
      throw section.invalid("full_attn_layers", "the layers, counted from 1, that kda_layers leaves out");
    }
    return isLinear ? "linear" : "full";
  });
}
