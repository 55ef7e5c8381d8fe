// Reads how many routed and shared experts a model has, how wide they are, and which layers hold them.

import { type ConfigKeys, isEnabled } from "./config-keys.js";
import type { Family } from "./families.js";
import type { CoreSizes, Experts, RoutedExperts } from "./shape.js";

const EXPERT_COUNT_KEYS = ["n_routed_experts", "num_experts", "num_local_experts", "moe_num_experts"];
const TOP_K_KEYS = [
  "num_experts_per_tok",
  "num_experts_per_token",
  "experts_per_token",
  "moe_k",
  "moe_topk",
  "moe_top_k",
  "top_k_experts",
];
/** Some models route a narrower projection of the hidden state. */
export const EXPERT_INPUT_KEYS: string[] = ["routed_expert_hidden_size", "moe_latent_size"];
const SHARED_COUNT_KEYS = [
  "n_shared_experts",
  "num_shared_experts",
  "moe_num_shared_experts",
  "num_shared_expert",
];
const SHARED_SIZE_KEYS = [
  "shared_expert_intermediate_size",
  "moe_shared_expert_intermediate_size",
  "shared_intermediate_size",
  "share_expert_dim",
  "share_expert_dims",
];

const FIRST_MOE_LAYER_KEYS = [
  "first_k_dense_replace",
  "moe_layer_start_index",
  "num_dense_layers",
  "moe_layer_num_skipped",
];
const MOE_STEP_KEYS = ["decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"];
/** An expert has a gate, an up and a down projection, or in some families no gate. */
const GATED_MATRICES = 3;
const UNGATED_MATRICES = 2;

/** Gives undefined for a dense model. */
export function readRoutedExperts(
  keys: ConfigKeys,
  { hiddenSize, layers }: Pick<CoreSizes, "hiddenSize" | "layers">,
  family?: Family,
): RoutedExperts | undefined {
  // DBRX keeps its experts' keys in a section.
  const ffn = keys.section("ffn_config");
  const section = ffn?.find(EXPERT_COUNT_KEYS) ? ffn : undefined;
  const expertKeys = section ?? keys;
  if (["is_moe", "use_moe", "enable_moe_block"].some((name) => keys.get(name) === false)) return undefined;
  const routedExperts = expertKeys.optionalInteger(EXPERT_COUNT_KEYS, 0);
  if (routedExperts === undefined) {
    if (family?.layout === "nemotron-h" && readListedMoeLayers(keys)?.length === 0) return undefined;
    const byType = family?.usesIntermediateSizeForExperts ? "model_type" : undefined;
    const hint = expertKeys.get(TOP_K_KEYS)
      ? expertKeys.find(TOP_K_KEYS)
      : (expertLikeKey(expertKeys) ?? byType);
    if (hint) {
      throw (ffn ?? keys).missing(EXPERT_COUNT_KEYS, `${hint} suggests experts, and nothing counts them`);
    }
  }
  const moeLayerIndices = routedExperts ? readMoeLayers(keys, layers) : [];
  if (!routedExperts || moeLayerIndices.length === 0) return undefined;

  const topK = expertKeys.requiredInteger(TOP_K_KEYS);
  if (topK > routedExperts) throw expertKeys.invalid(TOP_K_KEYS, `at most the ${routedExperts} experts`);
  const size = section?.requiredInteger("ffn_hidden_size") ?? readExpertSize(keys, family);
  // Hunyuan repeats the width under a name of its own.
  keys.markReadIfEqual("expert_hidden_dim", size);
  const inputSize = keys.optionalInteger(EXPERT_INPUT_KEYS) ?? hiddenSize;
  return { routedExperts, topK, inputSize, intermediateSize: size, moeLayerIndices };
}

export function readExperts(keys: ConfigKeys, sizes: CoreSizes, family?: Family): Experts {
  const routed = readRoutedExperts(keys, sizes, family);
  if (!routed) return noExperts();
  const { routedExperts, topK, inputSize, intermediateSize: size, moeLayerIndices } = routed;
  const sharedSize = keys.optionalInteger(SHARED_SIZE_KEYS, 0);
  const sharedCount = keys.optionalInteger(SHARED_COUNT_KEYS, 0) ?? (sharedSize ? 1 : 0);
  // Hunyuan turns its shared experts off with a key of its own.
  const sharedExperts = keys.has("use_mixed_mlp_moe") && !keys.get("use_mixed_mlp_moe") ? 0 : sharedCount;
  if (sharedExperts > 1 && sharedSize) {
    // Some families give the width of one shared expert, and others that of all.
    throw keys.unsupported(
      keys.find(SHARED_SIZE_KEYS) ?? "",
      "several shared experts of a width of their own",
    );
  }
  const matrices = family?.hasUngatedExperts ? UNGATED_MATRICES : GATED_MATRICES;
  return {
    isMoe: true,
    routedExperts,
    topK,
    expertIntermediateSize: size,
    moeLayers: moeLayerIndices.length,
    moeLayerIndices,
    routedExpertParams: matrices * inputSize * size * routedExperts * moeLayerIndices.length,
    sharedExperts,
    sharedIntermediateSize: sharedExperts * (sharedSize || size),
  };
}

function expertLikeKey(keys: ConfigKeys): string | undefined {
  return keys.unread().find(({ name, value }) => /expert|(^|_)moe(_|$)/.test(name) && isEnabled(value))?.name;
}

function readExpertSize(keys: ConfigKeys, family: Family | undefined): number {
  // An unknown family with `num_local_experts` most likely derives from Mixtral, and names its sizes alike.
  // Jamba does so too, and is known by its rule for MoE layers.
  const usesIntermediateSize = family
    ? family.usesIntermediateSizeForExperts
    : keys.find(EXPERT_COUNT_KEYS) === "num_local_experts" || keys.has("expert_layer_period");
  return keys.requiredInteger(
    usesIntermediateSize ? ["moe_intermediate_size", "intermediate_size"] : "moe_intermediate_size",
  );
}

/** A list decides if there is one. Otherwise each family's rule applies, and allows every layer by default. */
function readMoeLayers(keys: ConfigKeys, layers: number): number[] {
  const frequency = Array.isArray(keys.get("moe_layer_freq"))
    ? undefined
    : keys.optionalInteger("moe_layer_freq");
  const flags =
    keys.perLayer("mlp_layer_types", layers, { dense: false, sparse: true, moe: true, hash_moe: true }) ??
    (frequency ? undefined : keys.perLayer("moe_layer_freq", layers, { 0: false, 1: true }));
  const moeLayers = keys.layerNumbers("moe_layers") ?? readListedMoeLayers(keys);
  const excluded = keys.layerNumbers("mlp_only_layers") ?? [];
  const first = keys.optionalInteger(FIRST_MOE_LAYER_KEYS, 0) ?? 0;
  // -1 stands for the model's last layer.
  const last = keys.optionalInteger("moe_layer_end_index", -1) ?? -1;
  const step = keys.optionalInteger(MOE_STEP_KEYS) ?? 1;
  const period = keys.optionalInteger("expert_layer_period") ?? 1;
  const offset = keys.optionalInteger("expert_layer_offset", 0) ?? 0;

  const isMoeByRule = (index: number): boolean =>
    index >= first &&
    (last === -1 || index <= last) &&
    index % (frequency ?? 1) === 0 &&
    (index + 1) % step === 0 &&
    index % period === offset &&
    !excluded.includes(index);
  const indices = Array.from({ length: layers }, (_, index) => index);
  return indices.filter((index) => flags?.[index] ?? moeLayers?.includes(index) ?? isMoeByRule(index));
}

/** The kind of each of Nemotron's layers, which holds either Mamba, attention, a dense block or experts. */
export function readLayerKinds(keys: ConfigKeys): unknown[] | undefined {
  const kinds = keys.get(["layers_block_type", "hybrid_override_pattern"]);
  return Array.isArray(kinds) || typeof kinds === "string" ? [...kinds] : undefined;
}

function readListedMoeLayers(keys: ConfigKeys): number[] | undefined {
  const ofKind = readLayerKinds(keys)?.flatMap((kind, index) =>
    kind === "moe" || kind === "E" ? index : [],
  );
  if (ofKind) return ofKind;
  // Step lists its MoE layers in a string, such as "3,4,5".
  const listed = keys.get("moe_layers_enum");
  if (typeof listed !== "string") return keys.layerNumbers("moe_layers_enum");
  if (!/^\s*\d+(\s*,\s*\d+)*\s*$/.test(listed))
    throw keys.invalid("moe_layers_enum", "a list of layer numbers");
  return listed.split(",").map(Number);
}

function noExperts(): Experts {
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
