// Reads a parsed config.json into a ModelShape. The order matters: each reader marks the keys that it uses, and
// the keys that are left over decide whether the config is refused.
import { isObject } from "@llmkit/core";
import { readAttention } from "./attention.js";
import { ConfigKeys, type JsonObject, showValue } from "./config-keys.js";
import { readDtype } from "./dtype.js";
import { ModelError } from "./error.js";
import { readExpertMath } from "./expert-math.js";
import { readExperts, readLayerKinds } from "./experts.js";
import { baseModelType, type Family, familyOf } from "./families.js";
import { MAX_CONTEXT_KEYS } from "./layer-types.js";
import { readOwnLayout } from "./layouts/list.js";
import type { ActivationDtype, CoreSizes, ModelShape } from "./shape.js";
import { refuseOtherArchitectures, refuseUnreadLayoutKeys } from "./unsupported-keys.js";
import { readWeights } from "./weights/from-config.js";

/** The keys under which a multimodal config nests its language model. */
export const NESTED_MODEL_KEYS = ["text_config", "llm_config", "language_config", "thinker_config"];
const LAYER_COUNT_KEYS = ["num_hidden_layers", "n_layers", "n_layer", "num_layers"];
const DTYPE_KEYS = ["dtype", "torch_dtype"];
/** This is far above any real model, and low enough that a mistyped count cannot exhaust memory. */
const MAX_LAYERS = 10_000;
const HIDDEN_SIZE_KEYS = ["hidden_size", "d_model", "n_embd", "n_embed"];

/** The language model of a config, before any of its sizes are read. */
export interface LanguageModel {
  /** The config and the models nested in it, outermost first. */
  levels: ConfigKeys[];
  /** The language model's own keys, with its family's defaults. */
  keys: ConfigKeys;
  modelType: string;
  family?: Family;
}

export function findLanguageModel(config: unknown): LanguageModel {
  if (!isObject(config)) {
    throw new ModelError("invalid-config", `a config must be a JSON object, got ${showValue(config)}`);
  }
  const levels = levelsOf(config);
  const outer = levels[0];
  const inner = levels[levels.length - 1];
  const modelType = baseModelType(inner.text("model_type") || outer.text("model_type") || "");
  const family = familyOf(modelType);
  return { levels, keys: inner.withDefaults(family?.defaults), modelType, family };
}

/** Servers look at the outer object first, and a nested one may keep a dtype from before a conversion. */
export function readStatedDtype({ levels, keys }: LanguageModel): ActivationDtype | undefined {
  return readDtype(levels[0], DTYPE_KEYS) ?? readDtype(keys, DTYPE_KEYS);
}

/** The shape of the language model in a parsed `config.json`. */
export function parseModelConfig(config: unknown): ModelShape {
  const model = findLanguageModel(config);
  const { levels, keys, modelType, family } = model;
  const outer = levels[0];
  if (outer.get("is_encoder_decoder")) {
    throw outer.unsupported("is_encoder_decoder", "cross-attention to an encoder");
  }
  // A family's own reader knows some of the keys that would be refused, so it must see them first.
  if (!family?.layout) refuseOtherArchitectures(keys, modelType);
  const sizes = {
    ...readSizes(model),
    attentionHeads: keys.requiredInteger(["num_attention_heads", "n_heads", "n_head"]),
  };
  for (const needed of family?.requiredKeys ?? []) {
    if (![needed].flat().some((key) => keys.has(key))) {
      throw keys.missing(needed, `a ${modelType} model needs it`);
    }
  }
  const ownLayout = readOwnLayout({ keys, sizes, modelType, family });
  if (ownLayout) refuseOtherArchitectures(keys, modelType);
  const attention = ownLayout?.attention ?? readAttention(keys, sizes, modelType, family);
  const experts = readExperts(keys, sizes, family);
  const expertDtype = experts.isMoe ? keys.text("expert_dtype") : undefined;
  refuseUnreadLayoutKeys(keys, experts.isMoe);

  const dtype = readStatedDtype(model);
  const layout = {
    knownFamily: family !== undefined,
    dtype: dtype ?? "bf16",
    ...sizes,
    attention,
    ...experts,
  };
  const denseWidths = ownLayout?.denseWidths;
  const weights = readWeights(keys, levels, { ...layout, type: modelType, expertDtype, denseWidths });
  return {
    modelType: outer.text("model_type") ?? null,
    dtypeStated: dtype !== undefined,
    ...layout,
    ...readExpertMath(keys, modelType, sizes.hiddenSize),
    ...weights,
    kvQuantization: weights.kvQuantization ?? family?.kvQuantization ?? null,
    vocabSize: keys.optionalInteger("vocab_size") ?? null,
    maxContext: keys.optionalInteger(MAX_CONTEXT_KEYS) ?? null,
  };
}

/** The config and the models nested in it, down to the language model. */
export function levelsOf(config: JsonObject): ConfigKeys[] {
  const levels: ConfigKeys[] = [];
  let level: ConfigKeys | undefined = new ConfigKeys(config);
  while (level) {
    levels.push(level);
    level = level.section(NESTED_MODEL_KEYS);
  }
  return levels;
}

export function readSizes({ keys, family }: LanguageModel): Pick<CoreSizes, "hiddenSize" | "layers"> {
  const hiddenSize = keys.requiredInteger(HIDDEN_SIZE_KEYS);
  // Nemotron's configs may list their layers without counting them.
  const listedLayers = family?.layout === "nemotron-h" ? readLayerKinds(keys)?.length : undefined;
  const layers = listedLayers ?? keys.requiredInteger(LAYER_COUNT_KEYS);
  if (layers > MAX_LAYERS) throw keys.invalid(LAYER_COUNT_KEYS, `at most ${MAX_LAYERS}`);
  return { hiddenSize, layers };
}
