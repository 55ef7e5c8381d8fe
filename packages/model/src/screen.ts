import { isObject } from "@llmkit/core";
import type { Keys } from "./keys.js";

type Rule = [names: RegExp, meaning: string];

/** Keys that no rule here reads. They are refused first, as they explain why other keys are absent. */
const REFUSED: Rule[] = [
  [/^(is_encoder_decoder|add_cross_attention|cross_attention_layers)$/, "cross-attention to an encoder"],
  [/^(type_vocab_size|is_encoder)$/, "an encoder without a KV cache"],
  [/kv_shar|shared?_kv|kv_source|kv_reuse|^use_cla$/, "a KV cache shared between layers"],
  [/^compress_ra|kv_compress/, "compressed attention"],
  [
    /^(block_configs|per_layer_config)$|heads_per_layer|^swa_.*head|global_.*head/,
    "heads that differ between layers",
  ],
  [
    /^(hybrid_|layers_block_type|block_types|attn_layer_)|^(ssm_)?state_size$/,
    "a hybrid or state-space layout",
  ],
];

/** Keys that may change the KV cache, when no rule has read them. */
const ATTENTION: Rule[] = [
  [/mamba|ssm|lru_|recurrent|^linear_|conv(1d)?_|lightning|^cca_/, "a recurrent state of an unknown kind"],
  [
    /window|sliding|^swa_|local_(att|layer)|global_att|full_att|att(n|ention)_chunk/,
    "an unknown rule for windows",
  ],
  [/^index(er)?_|sparse_att|blocksparse/, "an unknown kind of sparse attention"],
  [/loop|_cycles$|ut_steps/, "layers that run more than once"],
  [
    /(^|_)kv(_|$)|key_value|query_groups|attention_groups|k_eq_v|head_(dim|size)|(dim|d)_head/,
    "an unknown head layout",
  ],
  [/att(n|ention)_(layers|types?)|layer_(types?|pattern)|layers_type/, "an unknown list of layers"],
];

/** Keys that may change the experts' number or size, when no rule has read them. */
const EXPERTS: Rule[] = [
  [/(moe|dense|sparse|expert).*(layer|block|step|freq|period|interval)/, "an unknown rule for MoE layers"],
  [/(moe|expert).*(size|dim|num$|dtype)|^(n|num)_.*experts?$/, "an unknown expert layout"],
];

/** Among the keys that the last two lists match, these change no size. */
const HARMLESS = new RegExp(
  [
    "^(mtp|vit|vision|audio|mm|layernorm)_",
    "(bias|eps|dropout|_act|theta|_factor|_scale|_kernels|_interleave|layernorm|_norm)$",
    "^(mamba_chunk_size|mlp_layer_types|index_skip_topk_offset|full_attn_mod)$",
    "^linear_(a_log|dt|allow_neg)_",
  ].join("|"),
);

/** Model types whose configs can look ordinary, while their code is not. */
const REFUSED_TYPES: Rule[] = [
  [/bert|^(clip|siglip|vit|dinov2|openai-gpt$)/, "a model without a KV cache"],
  [/^mimo_v2/, "heads that differ between layers"],
  [/^jetmoe$/, "experts inside attention"],
];

export function refuseOtherArchitectures(keys: Keys, modelType: string): void {
  screen(keys.unasked(), REFUSED);
  const refused = REFUSED_TYPES.find(([types]) => types.test(modelType));
  if (refused) throw keys.unsupported("model_type", refused[1]);
  if (keys.get("use_bidirectional_attention") === true) {
    throw keys.unsupported("use_bidirectional_attention", "an encoder without a KV cache");
  }
}

/** Call it last: it refuses what looks like layout among the keys that nothing has read. */
export function refuseUnreadLayoutKeys(keys: Keys, isMoe: boolean): void {
  const candidates = keys.unasked().filter(({ name }) => !HARMLESS.test(name));
  screen(candidates, isMoe ? [...ATTENTION, ...EXPERTS] : ATTENTION);
}

function screen(candidates: ReturnType<Keys["unasked"]>, rules: Rule[]): void {
  for (const [names, meaning] of rules) {
    const found = candidates.find(({ name, value }) => names.test(name) && isOn(value));
    if (found) throw found.owner.unsupported(found.name, meaning);
  }
}

export function isOn(value: unknown): boolean {
  return Array.isArray(value) || isObject(value)
    ? Object.keys(value).length > 0
    : Boolean(value) && value !== -1;
}
