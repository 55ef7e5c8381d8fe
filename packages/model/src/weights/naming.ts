// What each family calls its modules in a checkpoint, since quantisation configs list modules by name.

/** The matrices of a feed-forward block: those that widen the hidden state, and the one that narrows it again. */
export interface MlpNames {
  up: string[];
  down: string;
  /** One matrix holds both the gate and the up projection. */
  isFused?: boolean;
}

export interface ModuleNames {
  /** The prefixes that are followed by a layer's number. There are several where tools name the model differently. */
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
  /** The shared experts' names, counted from the layer and not from its MoE block. */
  shared: string[];
  sharedNames: MlpNames;
  /** A layer's experts are one tensor, and not linear layers. */
  hasStackedExperts?: boolean;
  /** The stacks are named after their projections, directly under the MoE block. */
  hasStacksInBlock?: boolean;
}

const GATED: MlpNames = { up: ["gate_proj", "up_proj"], down: "down_proj" };
const FUSED: MlpNames = { up: ["gate_up_proj"], down: "down_proj", isFused: true };
const NUMBERED: MlpNames = { up: ["w1", "w3"], down: "w2" };
const GRANITE: MlpNames = { up: ["input_linear"], down: "output_linear", isFused: true };
const MEGATRON: MlpNames = { up: ["dense_h_to_4h"], down: "dense_4h_to_h" };
const GPT2: MlpNames = { up: ["c_fc"], down: "c_proj" };
const UNGATED: MlpNames = { up: ["up_proj"], down: "down_proj" };
const FC: MlpNames = { up: ["fc1"], down: "fc2" };

const LLAMA: ModuleNames = {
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
const DIFFERENCES: { types: RegExp; names: Partial<ModuleNames> }[] = [
  { types: /^(qwen2_moe|qwen3_next|qwen3_5_moe)$/, names: { shared: ["mlp.shared_expert"] } },
  { types: /^(mixtral|phimoe)$/, names: mixtral },
  {
    types: /^deepseek_(v4|ref)$/,
    names: {
      layers: ["layers", "model.layers"],
      embedding: ["embed", "model.embed_tokens"],
      output: ["head", "lm_head"],
      attention: ["attn", "self_attn"],
      moe: ["ffn", "mlp"],
      expertNames: [NUMBERED, GATED],
      shared: ["ffn.shared_experts", "mlp.shared_experts"],
      sharedNames: NUMBERED,
    },
  },
  {
    types: /^nemotron_h$/,
    names: {
      layers: ["backbone.layers", "model.layers"],
      embedding: ["backbone.embeddings", "model.embeddings"],
      attention: ["mixer"],
      mlp: ["mixer"],
      mlpNames: UNGATED,
      moe: ["mixer"],
      expertNames: [UNGATED],
      shared: ["mixer.shared_experts"],
      sharedNames: UNGATED,
    },
  },
  {
    types: /^step3p/,
    names: { moe: ["moe"], shared: ["share_expert"], hasStackedExperts: true, hasStacksInBlock: true },
  },
  { types: /^minimax/, names: { ...mixtral, shared: ["block_sparse_moe.shared_experts"] } },
  {
    types: /^kimi_linear$/,
    names: { ...mixtral, mlp: ["mlp", "block_sparse_moe"], shared: ["block_sparse_moe.shared_experts"] },
  },
  { types: /^hunyuan/, names: { router: "gate.wg", shared: ["mlp.shared_mlp"] } },
  // Its `mlp` is a dense block that runs beside the experts.
  { types: /^gemma4/, names: { moe: ["moe", ""] } },
  { types: /^gpt_oss$/, names: { router: "router", hasStackedExperts: true } },
  {
    types: /^llama4$/,
    names: {
      mlp: ["feed_forward"],
      moe: ["feed_forward"],
      router: "router",
      shared: ["feed_forward.shared_expert"],
      hasStackedExperts: true,
    },
  },
  {
    types: /^granitemoe/,
    names: {
      mlp: ["shared_mlp"],
      mlpNames: GRANITE,
      moe: ["block_sparse_moe"],
      router: "router.layer",
      expertNames: [GRANITE],
      shared: ["shared_mlp"],
      sharedNames: GRANITE,
      hasStackedExperts: true,
    },
  },
  {
    types: /^dbrx$/,
    names: {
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
  },
  { types: /^glm4?$/, names: { mlpNames: FUSED } },
  { types: /^phi3$/, names: { fusedQkv: "qkv_proj", mlpNames: FUSED } },
  { types: /^phi$/, names: { attentionOutput: "dense", mlpNames: FC } },
  { types: /^starcoder2$/, names: { mlpNames: GPT2 } },
  {
    types: /^(gpt2|gpt_bigcode)$/,
    names: { ...gpt, fusedQkv: "c_attn", attentionOutput: "c_proj", mlpNames: GPT2 },
  },
  {
    types: /^gptj$/,
    names: { ...gpt, attentionOutput: "out_proj", mlpNames: { up: ["fc_in"], down: "fc_out" } },
  },
  {
    types: /^(falcon|bloom)$/,
    names: { ...gpt, ...megatron, embedding: ["transformer.word_embeddings"], attention: ["self_attention"] },
  },
  {
    types: /^gpt_neox$/,
    names: {
      ...megatron,
      layers: ["gpt_neox.layers"],
      embedding: ["gpt_neox.embed_in"],
      output: ["embed_out"],
      attention: ["attention"],
    },
  },
  {
    types: /^opt$/,
    names: {
      layers: ["model.decoder.layers"],
      embedding: ["model.decoder.embed_tokens"],
      attentionOutput: "out_proj",
      mlp: [""],
      mlpNames: FC,
    },
  },
];

/** Where multimodal and hybrid models keep their language model. The same model has other names in other versions. */
const ROOTS = [
  "model.language_model",
  "language_model.model",
  "thinker.model",
  "llm.model",
  "model.text_model",
  "backbone",
];
/** Where multimodal models keep their output layer. */
const OUTPUTS = ["language_model.lm_head", "thinker.lm_head", "llm.lm_head", "model.language_model.lm_head"];
/** The names that families give to a feed-forward or MoE block. */
const BLOCKS = ["mlp", "block_sparse_moe", "feed_forward", "ffn", "moe"];
/** Nemotron calls every kind of block this, so the name alone does not show a feed-forward block. */
const MIXER = "mixer";

/**
 * The family's names, with the other spellings that its quantisation config uses.
 * `listed` is every name and pattern in that config.
 */
export function moduleNamesOf(type: string, isKnownFamily: boolean, listed: string[]): ModuleNames {
  const differences = DIFFERENCES.find(({ types }) => types.test(type))?.names;
  const own = { ...LLAMA, ...differences };
  const knowsBlock = isKnownFamily || differences?.moe !== undefined;
  // Regular expressions escape their dots.
  const text = `\n${unique(listed).join("\n").replaceAll("\\", "")}\n`;
  const isListed = (pattern: string): boolean =>
    new RegExp(`\\W${pattern.replaceAll(".", "\\.")}`).test(text);

  // A pattern such as `re:.*language_model.*` does not say which of the two usual roots it means.
  const likelyRoots = isListed("language_model") ? ROOTS.filter((root) => root.includes("language")) : [];
  const roots = unique([...ROOTS.filter(isListed), ...likelyRoots]);
  const blocks = [...BLOCKS, MIXER].filter(
    (block) => isListed(`${block}.experts`) || (!knowsBlock && block !== MIXER && isListed(`${block}\\W`)),
  );
  const moe = unique([...blocks, ...own.moe]);
  const otherExpertNames = [GATED, NUMBERED].filter(({ down }) => isListed(`experts\\W[^\\n]*${down}`));
  const hasGateAndUp = own.expertNames[0].up.length === GATED.up.length;
  const naming: ModuleNames = {
    ...own,
    layers: [...roots.map((root) => `${root}.layers`), ...own.layers],
    embedding: [...roots.map((root) => `${root}.embed_tokens`), ...own.embedding],
    output: [...own.output, ...OUTPUTS.filter(isListed)],
    moe,
    expertNames: hasGateAndUp ? unique([...own.expertNames, ...otherExpertNames]) : own.expertNames,
  };
  if (isKnownFamily) return naming;
  // An unknown family may use any of the usual names.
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
