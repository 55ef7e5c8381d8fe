// The sparse attention of DeepSeek-V4 and of MiniMax-M3.
import { readGqa, readIndexer } from "../attention.js";
import type { ConfigKeys } from "../config-keys.js";
import type { CompressedLayer, GqaLayer } from "../shape.js";
import type { Layout, LayoutContext } from "./layout.js";

/** A DeepSeek-V4 layer that pools this many tokens has an indexer. One that pools more attends to every entry. */
const INDEXED_RATIO = 4;
const HEAVY_RATIO = 128;
const RATIOS = { 0: 0, [INDEXED_RATIO]: INDEXED_RATIO, [HEAVY_RATIO]: HEAVY_RATIO };
const RATIOS_BY_TYPE = {
  sliding_attention: 0,
  compressed_sparse_attention: INDEXED_RATIO,
  heavily_compressed_attention: HEAVY_RATIO,
};
/** transformers' default share of a DeepSeek-V4 head that is rotated. */
const ROTARY_SHARE = 1 / 8;

export function readDeepseekV4({ keys, sizes }: LayoutContext): Layout {
  refuseOtherRatios(keys);
  keys.markReadIfEqual("num_key_value_heads", 1);
  keys.markRead("compress_ratios");
  const ratios =
    keys.perLayer("layer_types", sizes.layers, RATIOS_BY_TYPE) ??
    keys.perLayer("compress_ratios", sizes.layers, RATIOS) ??
    [];
  const headDim = keys.requiredInteger("head_dim");
  const rotaryShare = Number(keys.get("partial_rotary_factor") ?? ROTARY_SHARE);
  const plain = {
    kind: "compressed",
    headDim,
    ropeHeadDim: keys.optionalInteger("qk_rope_head_dim") ?? Math.floor(headDim * rotaryShare),
    windowTokens: keys.requiredInteger("sliding_window"),
    indexHeadDim: 0,
  } as const;
  const indexer = { indexHeadDim: keys.requiredInteger("index_head_dim"), sparse: readIndexer(keys) };
  return {
    attention: ratios.map(
      (ratio): CompressedLayer => ({ ...plain, ratio, ...(ratio === INDEXED_RATIO && indexer) }),
    ),
  };
}

/** transformers saves each type's ratio. The servers' kernels exist for the published ratios alone. */
function refuseOtherRatios(keys: ConfigKeys): void {
  const rates = keys.section("compress_rates");
  for (const [type, ratio] of Object.entries(RATIOS_BY_TYPE)) {
    if (rates?.has(type) && rates.get(type) !== ratio)
      throw rates.unsupported(type, "another ratio of pooling");
  }
}

/** MiniMax-M3 keeps ordinary keys and values, and its indexer chooses whole blocks of them. */
export function readMinimaxM3({ keys, sizes, modelType }: LayoutContext): Layout {
  // The published configs have a section, and transformers saves the same values under other names beside it.
  const section = keys.section("sparse_attention_config");
  const read = (inSection: string, saved: string): number => {
    const savedValue = keys.requiredInteger(saved);
    return section?.optionalInteger(inSection) ?? savedValue;
  };
  const blockTokens = read("sparse_block_size", "index_block_size");
  const indexer = {
    indexHeadDim: read("sparse_index_dim", "index_head_dim"),
    sparse: {
      topK: blockTokens * read("sparse_topk_blocks", "index_topk_blocks"),
      indexHeads: read("sparse_num_index_heads", "index_n_heads"),
    },
  };
  // The blocks that are always chosen count among the top ones.
  keys.markRead("index_local_blocks");
  section?.markRead("sparse_local_block", "sparse_init_block");
  section?.markReadIfEqual("use_sparse_attention", true);

  const flags = { 0: false, 1: true };
  const isListedSparse = section?.perLayer("sparse_attention_freq", sizes.layers, flags);
  const types = { full_attention: false, indexed_attention: true };
  const isSparse = keys.perLayer("layer_types", sizes.layers, types) ?? isListedSparse;
  const hasKeysAlone = section?.perLayer("sparse_disable_index_value", sizes.layers, flags);
  if (section && hasKeysAlone?.some((isAlone, index) => isSparse?.[index] && !isAlone)) {
    throw section.unsupported("sparse_disable_index_value", "an indexer that keeps values too");
  }

  const full = readGqa(keys, sizes, modelType);
  return {
    attention: Array.from(
      { length: sizes.layers },
      (_, index): GqaLayer => ({ ...full, ...(isSparse?.[index] && indexer) }),
    ),
  };
}
