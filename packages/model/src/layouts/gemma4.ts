// Gemma 4 has wider and fewer KV heads in its full layers than in its sliding ones. In the small models, the last
// layers read the cache of earlier ones. Every layer has a dense block, and any experts run beside it.
import type { GqaLayer } from "../shape.js";
import { type Layout, type LayoutContext, withSavedHeads } from "./layout.js";
import { readGqaLayers } from "./windowed.js";

export function readGemma4(context: LayoutContext): Layout {
  const { keys, sizes } = context;
  const sharesProjection = keys.flag("attention_k_eq_v") ?? false;
  const headDim = keys.requiredInteger("global_head_dim");
  const globalKvHeads = keys.optionalInteger("num_global_key_value_heads");
  const firstSharing = sizes.layers - (keys.optionalInteger("num_kv_shared_layers", 0) ?? 0);
  if (firstSharing < 1) throw keys.invalid("num_kv_shared_layers", `under the ${sizes.layers} layers`);
  // Once `per_layer_config` is there, transformers ignores the keys for full layers.
  const hasSavedHeads = keys.has("per_layer_config");

  const layers = readGqaLayers(context).map((layer, index): GqaLayer => {
    const sharesCache = index >= firstSharing;
    // transformers makes the last layer a full one, whatever the config says.
    if (layer.window && index < sizes.layers - 1) return { ...layer, sharesCache };
    const full = { ...layer, window: null, sharesCache, sharesProjection };
    if (hasSavedHeads) return full;
    const kvHeads = (sharesProjection && globalKvHeads) || layer.kvHeads;
    return { ...full, kvHeads, headDim, valueHeadDim: headDim };
  });

  const width = keys.requiredInteger("intermediate_size");
  const sharingWidth = keys.flag("use_double_wide_mlp") ? 2 * width : width;
  return {
    attention: withSavedHeads(keys, layers),
    denseWidths: layers.map(({ sharesCache }) => (sharesCache ? sharingWidth : width)),
  };
}
