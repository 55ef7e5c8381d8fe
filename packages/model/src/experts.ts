import type { Sizes } from "./attention.js";
import type { Family } from "./families.js";
import type { Keys } from "./keys.js";
import { isOn } from "./screen.js";
import type { Experts } from "./shape.js";

const COUNT = ["n_routed_experts", "num_experts", "num_local_experts", "moe_num_experts"];
const TOP_K = [
  "num_experts_per_tok",
  "num_experts_per_token",
  "experts_per_token",
  "moe_k",
  "moe_topk",
  "moe_top_k",
];
const SHARED_COUNT = [
  "n_shared_experts",
  "num_shared_experts",
  "moe_num_shared_experts",
  "num_shared_expert",
];
const SHARED_SIZE = [
  "shared_expert_intermediate_size",
  "moe_shared_expert_intermediate_size",
  "shared_intermediate_size",
];

export function readExperts(keys: Keys, { hiddenSize, layers }: Sizes, family?: Family): Experts {
  // DBRX keeps its experts' keys in a section.
  const ffn = keys.section("ffn_config");
  const section = ffn?.find(COUNT) ? ffn : undefined;
  const home = section ?? keys;
  if (["is_moe", "use_moe", "enable_moe_block"].some((name) => keys.get(name) === false)) return dense();
  const routedExperts = home.optional(COUNT, 0);
  if (routedExperts === undefined) {
    const byType = family?.plainExpertSize ? "model_type" : undefined;
    const hint = home.get(TOP_K) ? home.find(TOP_K) : (expertLikeKey(home) ?? byType);
    if (hint) throw (ffn ?? keys).missing(COUNT, `${hint} suggests experts, and nothing counts them`);
  }
  const moeLayerIndices = routedExperts ? readMoeLayers(keys, layers) : [];
  if (!routedExperts || moeLayerIndices.length === 0) return dense();

  const topK = home.required(TOP_K);
  if (topK > routedExperts) throw home.invalid(TOP_K, `at most the ${routedExperts} experts`);
  const size = section?.required("ffn_hidden_size") ?? readExpertSize(keys, family);
  // Hunyuan's name for the same width.
  keys.skipCopy("expert_hidden_dim", size);
  // Some models route a narrower projection of the hidden state.
  const expertInputSize = keys.optional("routed_expert_hidden_size") ?? hiddenSize;
  const sharedSize = keys.optional(SHARED_SIZE, 0);
  const sharedCount = keys.optional(SHARED_COUNT, 0) ?? (sharedSize ? 1 : 0);
  // Hunyuan turns its shared experts off with a key of its own.
  const sharedExperts = keys.has("use_mixed_mlp_moe") && !keys.get("use_mixed_mlp_moe") ? 0 : sharedCount;
  if (sharedExperts > 1 && sharedSize) {
    // Some families give the width of one shared expert, and others that of all.
    throw keys.unsupported(keys.find(SHARED_SIZE) ?? "", "several shared experts of a width of their own");
  }
  return {
    isMoe: true,
    routedExperts,
    topK,
    expertIntermediateSize: size,
    moeLayers: moeLayerIndices.length,
    moeLayerIndices,
    routedExpertParams: 3 * expertInputSize * size * routedExperts * moeLayerIndices.length,
    sharedExperts,
    sharedIntermediateSize: sharedExperts * (sharedSize || size),
  };
}

function expertLikeKey(keys: Keys): string | undefined {
  return keys.unasked().find(({ name, value }) => /expert|(^|_)moe(_|$)/.test(name) && isOn(value))?.name;
}

function readExpertSize(keys: Keys, family: Family | undefined): number {
  // Mixtral's naming: an unknown family with `num_local_experts` most likely derives from it.
  const plain = family ? family.plainExpertSize : keys.find(COUNT) === "num_local_experts";
  return keys.required(plain ? ["moe_intermediate_size", "intermediate_size"] : "moe_intermediate_size");
}

/** A list decides if there is one. Otherwise each family's rule applies, and allows every layer by default. */
function readMoeLayers(keys: Keys, layers: number): number[] {
  const frequency = Array.isArray(keys.get("moe_layer_freq")) ? undefined : keys.optional("moe_layer_freq");
  const flags =
    keys.perLayer("mlp_layer_types", layers, { dense: false, sparse: true }) ??
    (frequency ? undefined : keys.perLayer("moe_layer_freq", layers, { 0: false, 1: true }));
  const listed = keys.indices("moe_layers");
  const excluded = keys.indices("mlp_only_layers") ?? [];
  const firstNames = [
    "first_k_dense_replace",
    "moe_layer_start_index",
    "num_dense_layers",
    "moe_layer_num_skipped",
  ];
  const first = keys.optional(firstNames, 0) ?? 0;
  const last = keys.optional("moe_layer_end_index", -1) ?? -1;
  const step = keys.optional(["decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"]) ?? 1;

  const byRule = (i: number): boolean =>
    i >= first &&
    (last === -1 || i <= last) &&
    i % (frequency ?? 1) === 0 &&
    (i + 1) % step === 0 &&
    !excluded.includes(i);
  return Array.from({ length: layers }, (_, i) => i).filter(
    (i) => flags?.[i] ?? listed?.includes(i) ?? byRule(i),
  );
}

function dense(): Experts {
  return {
    isMoe: false,
    routedExperts: 0,
    topK: 0,
    expertIntermediateSize: null,
    moeLayers: 0,
    moeLayerIndices: [],
    routedExpertParams: 0,
    sharedExperts: 0,
    sharedIntermediateSize: 0,
  };
}
