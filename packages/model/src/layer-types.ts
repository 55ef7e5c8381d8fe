import type { Family } from "./families.js";
import type { Keys } from "./keys.js";

export type LayerType = "full" | "indexed" | "sliding" | "chunked" | "linear";

export const MAX_CONTEXT = ["max_position_embeddings", "max_seq_len", "n_positions", "model_max_length"];

const NAMES: Record<string, LayerType> = {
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
export function readLayerTypes(keys: Keys, layers: number, family: Family | undefined): LayerType[] {
  const listed =
    keys.perLayer("layer_types", layers, NAMES) ??
    keys.perLayer<LayerType>("attn_type_list", layers, { 0: "linear", 1: "full" }) ??
    kimiLayerTypes(keys, layers);
  const types = listed ?? Array.from({ length: layers }, ruleOf(keys, layers, family));
  keys.skip("sliding_window", "use_sliding_window", "max_window_layers");
  // Gemma 2 states its window twice.
  keys.skipCopy("sliding_window_size", keys.get("sliding_window"));
  if (listed) {
    keys.skip("sliding_window_pattern", "_sliding_window_pattern", "full_attention_interval");
    keys.skip("attn_type_list", "attention_chunk_size");
  }
  return types;
}

/** Qwen's configs name a window and turn it off with another key; others write 0 or -1 for none. */
export function slidingWindow(keys: Keys): number | undefined {
  if (keys.has("use_sliding_window") && !keys.flag("use_sliding_window")) return undefined;
  const tokens = keys.optional("sliding_window", -1) ?? 0;
  return tokens > 0 ? tokens : undefined;
}

function ruleOf(
  keys: Keys,
  layers: number,
  family: Family | undefined,
): (_: unknown, i: number) => LayerType {
  const interval = keys.optional("full_attention_interval");
  if (interval) return (_, i) => ((i + 1) % interval === 0 ? "full" : "linear");

  const window = slidingWindow(keys);
  if (window) {
    const slides = family?.slides;
    if (slides) return (_, i) => (slides(i, keys) ? "sliding" : "full");
    if (window < (keys.optional(MAX_CONTEXT) ?? Number.POSITIVE_INFINITY)) {
      throw keys.missing("layer_types", "sliding_window is set, and nothing says which layers use it");
    }
  }

  if (keys.optional("attention_chunk_size")) {
    // Llama 4 chunks the layers that have RoPE, which `no_rope_layers` marks with 1, despite its name.
    if (keys.indices("no_rope_layers")?.length) {
      const types = keys.perLayer<LayerType>("no_rope_layers", layers, { 0: "full", 1: "chunked" }) ?? [];
      return (_, i) => types[i];
    }
    const period = keys.required("no_rope_layer_interval");
    return (_, i) => ((i + 1) % period === 0 ? "full" : "chunked");
  }
  return () => "full";
}

function kimiLayerTypes(keys: Keys, layers: number): LayerType[] | undefined {
  const section = keys.section("linear_attn_config");
  if (!section) return undefined;
  const linear = section.indices("kda_layers");
  if (!linear) throw section.missing("kda_layers");
  const full = section.indices("full_attn_layers");
  // Both lists count from 1.
  return Array.from({ length: layers }, (_, i) => {
    const isLinear = linear.includes(i + 1);
    if (full?.includes(i + 1) === isLinear) {
      throw section.invalid("full_attn_layers", "the layers, counted from 1, that kda_layers leaves out");
    }
    return isLinear ? "linear" : "full";
  });
}
