// Refuses a config that would otherwise be sized wrongly. New architectures announce themselves with new keys, so
// any enabled key that no reader has read is tested against patterns for the features that change a size.
import { type ConfigKeys, isEnabled, type UnreadKey } from "./config-keys.js";

interface RefusalRule {
  pattern: RegExp;
  /** What a name that matches implies. It ends the sentence "KEY means …". */
  meaning: string;
}

/** Keys of architectures that have no reader. They are refused first, as they explain why other keys are absent. */
const OTHER_ARCHITECTURE_KEYS: RefusalRule[] = [
  {
    pattern: /^(is_encoder_decoder|add_cross_attention|cross_attention_layers)$/,
    meaning: "cross-attention to an encoder",
  },
  { pattern: /^(type_vocab_size|is_encoder)$/, meaning: "an encoder without a KV cache" },
  { pattern: /kv_shar|shared?_kv|kv_source|kv_reuse|^use_cla$/, meaning: "a KV cache shared between layers" },
  { pattern: /^compress_ra|kv_compress/, meaning: "compressed attention" },
  {
    pattern: /^(block_configs|per_layer_config)$|heads_per_layer|^swa_.*head|global_.*head/,
    meaning: "heads that differ between layers",
  },
  {
    pattern: /^(hybrid_|layers_block_type|block_types|attn_layer_)|^(ssm_)?state_size$/,
    meaning: "a hybrid or state-space layout",
  },
];

/** Keys that may change the KV cache, when no reader has read them. */
const ATTENTION_KEYS: RefusalRule[] = [
  {
    pattern: /mamba|ssm|lru_|recurrent|^linear_|conv(1d)?_|lightning|^cca_/,
    meaning: "a recurrent state of an unknown kind",
  },
  {
    pattern: /window|sliding|^swa_|local_(att|layer)|global_att|full_att|att(n|ention)_chunk/,
    meaning: "an unknown rule for windows",
  },
  { pattern: /^index(er)?_|sparse_att|blocksparse/, meaning: "an unknown kind of sparse attention" },
  { pattern: /loop|_cycles$|ut_steps/, meaning: "layers that run more than once" },
  {
    pattern: /(^|_)kv(_|$)|key_value|query_groups|attention_groups|k_eq_v|head_(dim|size)|(dim|d)_head/,
    meaning: "an unknown head layout",
  },
  {
    pattern: /att(n|ention)_(layers|types?)|layer_(types?|pattern)|layers_type/,
    meaning: "an unknown list of layers",
  },
];

/** Keys that may change the experts' number or size, when no reader has read them. */
const EXPERT_KEYS: RefusalRule[] = [
  {
    pattern: /(moe|dense|sparse|expert).*(layer|block|step|freq|period|interval)/,
    meaning: "an unknown rule for MoE layers",
  },
  {
    pattern: /(moe|expert).*(size|dim|num$|dtype)|^(n|num)_.*experts?$/,
    meaning: "an unknown expert layout",
  },
];

/** Among the keys that `ATTENTION_KEYS` and `EXPERT_KEYS` match, these change no size. */
const HARMLESS_KEYS = new RegExp(
  [
    "^(mtp|vit|vision|audio|mm|layernorm)_",
    "(bias|eps|dropout|_act|theta|_factor|_scale|_kernels|_interleave|layernorm|_norm)$",
    "^(mamba_chunk_size|mlp_layer_types|index_skip_topk_offset|full_attn_mod|moe_router_dtype)$",
    "_for_mtp_",
    "^linear_(a_log|dt|allow_neg)_",
  ].join("|"),
);

/** Model types whose configs can look ordinary, while their code is not. */
const REFUSED_TYPES: RefusalRule[] = [
  { pattern: /bert|^(clip|siglip|vit|dinov2|openai-gpt$)/, meaning: "a model without a KV cache" },
  { pattern: /^jetmoe$/, meaning: "experts inside attention" },
];

export function refuseOtherArchitectures(keys: ConfigKeys, modelType: string): void {
  refuseMatches(keys.unread(), OTHER_ARCHITECTURE_KEYS);
  const refused = REFUSED_TYPES.find(({ pattern }) => pattern.test(modelType));
  if (refused) throw keys.unsupported("model_type", refused.meaning);
  if ([true, "all"].includes(keys.get("use_bidirectional_attention") as boolean | string)) {
    throw keys.unsupported("use_bidirectional_attention", "an encoder without a KV cache");
  }
}

/** Call this after the readers of attention and experts, since it tests the keys that they left unread. */
export function refuseUnreadLayoutKeys(keys: ConfigKeys, isMoe: boolean): void {
  const candidates = keys.unread().filter(({ name }) => !HARMLESS_KEYS.test(name));
  refuseMatches(candidates, isMoe ? [...ATTENTION_KEYS, ...EXPERT_KEYS] : ATTENTION_KEYS);
}

/** As `refuseUnreadLayoutKeys`, for a reader of the routed experts alone. */
export function refuseUnreadExpertKeys(keys: ConfigKeys): void {
  const candidates = keys.unread().filter(({ name }) => !HARMLESS_KEYS.test(name) && !/shared?_/.test(name));
  refuseMatches(candidates, EXPERT_KEYS);
}

function refuseMatches(candidates: UnreadKey[], refusals: RefusalRule[]): void {
  for (const { pattern, meaning } of refusals) {
    const found = candidates.find(({ name, value }) => pattern.test(name) && isEnabled(value));
    if (found) throw found.owner.unsupported(found.name, meaning);
  }
}
