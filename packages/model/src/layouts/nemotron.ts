// NVIDIA's two families whose layers differ in what they hold.
import { readGqa } from "../attention.js";
import type { ConfigKeys } from "../config-keys.js";
import { readStateDtype } from "../linear-layer.js";
import type { AttentionLayer, LinearLayer } from "../shape.js";
import type { Layout, LayoutContext } from "./layout.js";

type Block = "mamba" | "attention" | "dense" | "experts";

/** The names of `layers_block_type`, old and new, and the letters of `hybrid_override_pattern`. */
const BLOCKS: Record<string, Block> = {
  mamba: "mamba",
  linear_attention: "mamba",
  M: "mamba",
  attention: "attention",
  full_attention: "attention",
  "*": "attention",
  mlp: "dense",
  "-": "dense",
  moe: "experts",
  E: "experts",
};
/** Nemotron-NAS rounds each feed-forward width up to a multiple of this. */
const NAS_WIDTH_STEP = 256;
/** A Nemotron-NAS block that sets one of these is not an ordinary one. */
const NAS_UNSUPPORTED_KEYS = ["replace_with_linear", "sparsify", "window_length", "num_sink_tokens"];

/** Each layer of Nemotron-H and Nemotron 3 holds one block: Mamba-2, attention, a dense block or experts. */
export function readNemotronH({ keys, sizes, modelType }: LayoutContext): Layout {
  const blocks = keys.perLayer(["layers_block_type", "hybrid_override_pattern"], sizes.layers, BLOCKS) ?? [];
  // These keys change no size, or only tell whether an expert runs beside the shared one.
  keys.markRead("mamba_expand", "moe_shared_expert_overlap");
  const layerOf: Record<Block, AttentionLayer> = {
    mamba: readMamba(keys),
    attention: readGqa(keys, sizes, modelType),
    dense: { kind: "none" },
    experts: { kind: "none" },
  };
  return {
    attention: blocks.map((block) => ({ ...layerOf[block] })),
    denseWidths: blocks.map((block) => (block === "dense" ? keys.requiredInteger("intermediate_size") : 0)),
  };
}

function readMamba(keys: ConfigKeys): LinearLayer {
  return {
    kind: "linear",
    keyHeads: keys.requiredInteger(["mamba_n_groups", "n_groups"]),
    keyHeadDim: keys.requiredInteger("ssm_state_size"),
    valueHeads: keys.requiredInteger("mamba_num_heads"),
    valueHeadDim: keys.requiredInteger("mamba_head_dim"),
    convTokens: keys.requiredInteger(["mamba_d_conv", "conv_kernel"]) - 1,
    stateDtype: readStateDtype(keys),
  };
}

/** A search pruned each layer of a Llama in its own way, and `block_configs` lists what is left of each. */
export function readNemotronNas({ keys, sizes, modelType }: LayoutContext): Layout {
  const llamaLayer = readGqa(keys, sizes, modelType);
  const blocks = keys.sectionPerLayer("block_configs", sizes.layers);
  const attention = blocks.map((block): AttentionLayer => {
    const heads = keptPart(block, "attention")?.requiredInteger("n_heads_in_group");
    return heads ? { ...llamaLayer, kvHeads: sizes.attentionHeads / heads } : { kind: "none" };
  });
  const denseWidths = blocks.map((block) => {
    const ffn = keptPart(block, "ffn");
    if (!ffn) return 0;
    const multiplier = ffn.get("ffn_mult");
    if (typeof multiplier !== "number" || multiplier <= 0) throw ffn.invalid("ffn_mult", "a number above 0");
    const width = Math.floor((2 * multiplier * sizes.hiddenSize) / 3);
    return NAS_WIDTH_STEP * Math.ceil(width / NAS_WIDTH_STEP);
  });
  return { attention, denseWidths };
}

/** Gives undefined for a part that the search removed. */
function keptPart(block: ConfigKeys, name: string): ConfigKeys | undefined {
  const part = block.section(name);
  if (!part) throw block.missing(name);
  if (part.flag("no_op")) return undefined;
  const unsupported = NAS_UNSUPPORTED_KEYS.find((key) => part.get(key));
  if (unsupported) throw part.unsupported(unsupported, "a block of an unknown kind");
  return part;
}
