// MiMo-V2 and Step 3.5 mix full and sliding layers, and give the sliding ones other heads.
import { readAttention } from "../attention.js";
import type { GqaLayer } from "../shape.js";
import { type Layout, type LayoutContext, withSavedHeads } from "./layout.js";

/** transformers has no key for MiMo's sliding KV heads, and takes this many times those of a full layer. */
const MIMO_SLIDING_KV_FACTOR = 2;

/** The layers of a family that has GQA alone. */
export function readGqaLayers({ keys, sizes, modelType, family }: LayoutContext): GqaLayer[] {
  return readAttention(keys, sizes, modelType, family).map((layer) => {
    if (layer.kind === "gqa") return layer;
    throw keys.unsupported("model_type", "GQA in every layer, and the config has other attention");
  });
}

export function readMimo(context: LayoutContext): Layout {
  const { keys } = context;
  // MiMo repeats its window under two more names.
  keys.markRead("sliding_window_size", "attention_chunk_size");
  const headDim = keys.optionalInteger("swa_head_dim");
  const valueHeadDim = keys.optionalInteger("swa_v_head_dim");
  const kvHeads = keys.optionalInteger("swa_num_key_value_heads");
  const queryHeads = keys.optionalInteger("swa_num_attention_heads");
  const attention = readGqaLayers(context).map((layer): GqaLayer => {
    if (!layer.window) return layer;
    return {
      ...layer,
      queryHeads,
      kvHeads: kvHeads ?? MIMO_SLIDING_KV_FACTOR * layer.kvHeads,
      headDim: headDim ?? layer.headDim,
      valueHeadDim: valueHeadDim ?? layer.valueHeadDim,
    };
  });
  return { attention };
}

export function readStep(context: LayoutContext): Layout {
  const { keys } = context;
  // `moe_layers_enum` lists the MoE layers, and the model's code ignores these two.
  keys.markRead("moe_layer_offset", "moe_every_n_layer");
  const sliding = keys.section("attention_other_setting");
  sliding?.markReadIfEqual("attention_type", "sliding_attention");
  const headDim = sliding?.optionalInteger(["head_dim", "true_head_dim"]);
  const kvHeads = sliding?.optionalInteger("num_attention_groups");
  const statedHeads = sliding?.optionalInteger("num_attention_heads");
  const queryHeads = keys.optionalInteger("num_sliding_attention_heads") ?? statedHeads;
  const layers = readGqaLayers(context).map((layer): GqaLayer => {
    if (!layer.window) return layer;
    return {
      ...layer,
      ...(headDim && { headDim, valueHeadDim: headDim }),
      kvHeads: kvHeads ?? layer.kvHeads,
      queryHeads,
    };
  });
  return { attention: withSavedHeads(keys, layers) };
}
