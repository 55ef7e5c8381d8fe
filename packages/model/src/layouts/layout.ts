import type { ConfigKeys } from "../config-keys.js";
import type { Family } from "../families.js";
import type { AttentionLayer, CoreSizes, GqaLayer } from "../shape.js";

export interface LayoutContext {
  keys: ConfigKeys;
  sizes: CoreSizes;
  modelType: string;
  family?: Family;
}

/** What each of a model's layers holds, apart from experts. */
export interface Layout {
  attention: AttentionLayer[];
  /**
   * The width of each layer's dense feed-forward block, or 0 where it has none. Without this list, every layer that
   * has no experts has a block of the config's one width.
   */
  denseWidths?: number[];
}

/** Applies `per_layer_config`, in which transformers saves the heads of the layers that differ from the rest. */
export function withSavedHeads(keys: ConfigKeys, layers: GqaLayer[]): GqaLayer[] {
  const byLayer = keys.section("per_layer_config");
  const changed = [...layers];
  for (const name of byLayer?.names() ?? []) {
    const own = byLayer?.section(name);
    const index = Number(name);
    if (!own || !layers[index])
      throw keys.invalid("per_layer_config", "an object for each of some layer numbers");
    const headDim = own.optionalInteger("head_dim");
    changed[index] = {
      ...layers[index],
      ...(headDim && { headDim, valueHeadDim: headDim }),
      kvHeads: own.optionalInteger("num_key_value_heads") ?? layers[index].kvHeads,
      queryHeads: own.optionalInteger("num_attention_heads") ?? layers[index].queryHeads,
    };
  }
  return changed;
}
