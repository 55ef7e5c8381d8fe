// What each family calls its modules in a checkpoint, since quantisation configs list modules by name.

/** The matrices of a feed-forward block: those that widen the hidden state, and the one that narrows it again. */
export interface MlpNames {
  up: string[];
  down: string;
  /** One matrix holds both the gate and the up projection. */
  isFused?: boolean;
}

export interface Naming {
  /** Each is followed by a layer's number. There are several where tools differ in what they call the model. */
  layers: string[];
  embedding: string[];
  output: string[];
  attention: string[];
  /** The matrix that holds queries, keys and values together, where there is one. */
  fusedQkv?: string;
  attentionOutput: string;
  mlp: string[];
  mlpNames: MlpNames;
  moe: string[];
  router: string;
  expertNames: MlpNames[];
  /** From the layer, not from its MoE block. */
  shared: string[];
  sharedNames: MlpNames;
  /** A layer's experts are one tensor, and not linear layers. */
  hasStackedExperts?: boolean;
}

const GATED: MlpNames = { up: ["gate_proj", "up_proj"], down: "down_proj" };
const FUSED: MlpNames = { up: ["gate_up_proj"], down: "down_proj", isFused: true };
const NUMBERED: MlpNames = { up: ["w1", "w3"], down: "w2" };
const GRANITE: MlpNames = { up: ["input_linear"], down: "output_linear", isFused: true };
const MEGATRON: MlpNames = { up: ["dense_h_to_4h"], down: "dense_4h_to_h" };
const GPT2: MlpNames = { up: ["c_fc"], down: "c_proj" };
const FC: MlpNames = { up: ["fc1"], down: "fc2" };

const LLAMA: Naming = {
  layers: ["model.layers"],
  embedding: ["model.embed_tokens"],
  output: ["lm_head"],
  attention: ["self_attn"],
  attentionOutput: "o_proj",
  mlp: ["mlp"],
  mlpNames: GATED,
  moe: ["mlp"],
  router: "gate",
  expertNames: [GATED],
  shared: ["mlp.shared_experts"],
  sharedNames: GATED,
};

const mixtral = { moe: ["block_sparse_moe"], expertNames: [NUMBERED] };
const gpt = { layers: ["transformer.h"], embedding: ["transformer.wte"], attention: ["attn"] };
const megatron = { fusedQkv: "query_key_value", attentionOutput: "dense", mlpNames: MEGATRON };

/** How families differ from Llama and DeepSeek, by the language model's type. */
const DIFFERENCES: [types: RegExp, names: Partial<Naming>][] = [
  [/^(qwen2_moe|qwen3_next|qwen3_5_moe)$/, { shared: ["mlp.shared_expert"] }],
  [/^(mixtral|phimoe)$/, mixtral],
  [/^minimax/, { ...mixtral, shared: ["block_sparse_moe.shared_experts"] }],
  [
    /^kimi_linear$/,
    { ...mixtral, mlp: ["mlp", "block_sparse_moe"], shared: ["block_sparse_moe.shared_experts"] },
  ],
  [/^hunyuan/, { router: "gate.wg", shared: ["mlp.shared_mlp"] }],
  [/^gpt_oss$/, { router: "router", hasStackedExperts: true }],
  [
    /^llama4$/,
    {
      mlp: ["feed_forward"],
      moe: ["feed_forward"],
      router: "router",
      shared: ["feed_forward.shared_expert"],
      hasStackedExperts: true,
    },
  ],
  [
    /^granitemoe/,
    {
      mlp: ["shared_mlp"],
      mlpNames: GRANITE,
      moe: ["block_sparse_moe"],
      router: "router.layer",
      expertNames: [GRANITE],
      shared: ["shared_mlp"],
      sharedNames: GRANITE,
      hasStackedExperts: true,
    },
  ],
  [
    /^dbrx$/,
    {
      layers: ["transformer.blocks"],
      embedding: ["transformer.wte"],
      attention: ["norm_attn_norm.attn"],
      fusedQkv: "Wqkv",
      attentionOutput: "out_proj",
      moe: ["ffn"],
      router: "router.layer",
      expertNames: [{ up: ["w1", "v1"], down: "w2" }],
      hasStackedExperts: true,
    },
  ],
  [/^glm4?$/, { mlpNames: FUSED }],
  [/^phi3$/, { fusedQkv: "qkv_proj", mlpNames: FUSED }],
  [/^phi$/, { attentionOutput: "dense", mlpNames: FC }],
  [/^starcoder2$/, { mlpNames: GPT2 }],
  [/^(gpt2|gpt_bigcode)$/, { ...gpt, fusedQkv: "c_attn", attentionOutput: "c_proj", mlpNames: GPT2 }],
  [/^gptj$/, { ...gpt, attentionOutput: "out_proj", mlpNames: { up: ["fc_in"], down: "fc_out" } }],
  [
    /^(falcon|bloom)$/,
    { ...gpt, ...megatron, embedding: ["transformer.word_embeddings"], attention: ["self_attention"] },
  ],
  [
    /^gpt_neox$/,
    {
      ...megatron,
      layers: ["gpt_neox.layers"],
      embedding: ["gpt_neox.embed_in"],
      output: ["embed_out"],
      attention: ["attention"],
    },
  ],
  [
    /^opt$/,
    {
      layers: ["model.decoder.layers"],
      embedding: ["model.decoder.embed_tokens"],
      attentionOutput: "out_proj",
      mlp: [""],
      mlpNames: FC,
    },
  ],
];

/** Where multimodal models keep their language model. The same model has other names in other versions. */
const ROOTS = [
  "model.language_model",
  "language_model.model",
  "thinker.model",
  "llm.model",
  "model.text_model",
];
const OUTPUTS = ["language_model.lm_head", "thinker.lm_head", "llm.lm_head", "model.language_model.lm_head"];
const BLOCKS = ["mlp", "block_sparse_moe", "feed_forward", "ffn", "moe"];

/**
 * The family's names, with the other spellings that its quantisation config uses.
 * `listed` is every name and pattern in that config.
 */
export function namingOf(type: string, isKnownFamily: boolean, listed: string[]): Naming {
  const own = { ...LLAMA, ...DIFFERENCES.find(([types]) => types.test(type))?.[1] };
  // Regular expressions escape their dots.
  const text = `\n${unique(listed).join("\n").replaceAll("\\", "")}\n`;
  const isListed = (pattern: string): boolean =>
    new RegExp(`\\W${pattern.replaceAll(".", "\\.")}`).test(text);

  // A pattern such as `re:.*language_model.*` does not say which of the two usual roots it means.
  const likelyRoots = isListed("language_model") ? ROOTS.filter((root) => root.includes("language")) : [];
  const roots = unique([...ROOTS.filter(isListed), ...likelyRoots]);
  const blocks = BLOCKS.filter(
    (block) => isListed(`${block}.experts`) || (!isKnownFamily && isListed(`${block}\\W`)),
  );
  const moe = unique([...blocks, ...own.moe]);
  const otherExpertNames = [GATED, NUMBERED].filter(({ down }) => isListed(`experts\\W[^\\n]*${down}`));
  const naming: Naming = {
    ...own,
    layers: [...roots.map((root) => `${root}.layers`), ...own.layers],
    embedding: [...roots.map((root) => `${root}.embed_tokens`), ...own.embedding],
    output: [...own.output, ...OUTPUTS.filter(isListed)],
    moe,
    expertNames: own.expertNames[0].isFused
      ? own.expertNames
      : unique([...own.expertNames, ...otherExpertNames]),
  };
  if (isKnownFamily) return naming;
  return {
    ...naming,
    layers: [...naming.layers, "layers"],
    output: [...naming.output, "head"],
    attention: ["self_attn", "attn", "attention"],
    mlp: moe,
    shared: moe.flatMap((block) => [`${block}.shared_experts`, `${block}.shared_expert`]),
  };
}

function unique<Item>(items: Item[]): Item[] {
  return [...new Set(items)];
}
