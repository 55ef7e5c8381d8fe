import { isObject } from "@llmkit/core";
import { readAttention, type Sizes } from "./attention.js";
import { readDtype } from "./dtype.js";
import { ModelError } from "./error.js";
import { readExpertMath } from "./expert-math.js";
import { readExperts } from "./experts.js";
import { familyName, familyOf } from "./families.js";
import { type Json, Keys, show } from "./keys.js";
import { MAX_CONTEXT } from "./layer-types.js";
import { refuseOtherArchitectures, refuseUnreadLayoutKeys } from "./screen.js";
import type { ModelShape } from "./shape.js";
import { readWeights } from "./weights/from-config.js";

export const NESTED = ["text_config", "llm_config", "language_config", "thinker_config"];
const LAYERS = ["num_hidden_layers", "n_layers", "n_layer", "num_layers"];
const DTYPE = ["dtype", "torch_dtype"];
/** Far above any model, and low enough that a mistyped count cannot exhaust memory. */
const MAX_LAYERS = 10_000;

/** The shape of the language model in a parsed `config.json`. */
export function parseModelConfig(config: unknown): ModelShape {
  if (!isObject(config)) {
    throw new ModelError("invalid-config", `a config must be a JSON object, got ${show(config)}`);
  }
  const levels = levelsOf(config);
  const outer = levels[0];
  const inner = levels[levels.length - 1];
  if (outer.get("is_encoder_decoder")) {
    throw outer.unsupported("is_encoder_decoder", "cross-attention to an encoder");
  }

  const name = familyName(inner.text("model_type") || outer.text("model_type") || "");
  const family = familyOf(name);
  const keys = inner.withDefaults(family?.defaults);
  refuseOtherArchitectures(keys, name);
  const sizes = readSizes(keys);
  for (const needed of family?.needs ?? []) {
    if (![needed].flat().some((key) => keys.has(key))) throw keys.missing(needed, `a ${name} model needs it`);
  }
  const attention = readAttention(keys, sizes, name, family);
  const experts = readExperts(keys, sizes, family);
  const expertDtype = experts.isMoe ? keys.text("expert_dtype") : undefined;
  refuseUnreadLayoutKeys(keys, experts.isMoe);

  // Servers look at the outer object first, and a nested one may keep a dtype from before a conversion.
  const dtype = readDtype(outer, DTYPE) ?? readDtype(keys, DTYPE);
  const layout = {
    knownFamily: family !== undefined,
    dtype: dtype ?? "bf16",
    ...sizes,
    attention,
    ...experts,
  };
  return {
    modelType: outer.text("model_type") ?? null,
    dtypeStated: dtype !== undefined,
    ...layout,
    ...readExpertMath(keys, name, sizes.hiddenSize),
    ...readWeights(keys, levels, { ...layout, type: name, expertDtype }),
    vocabSize: keys.optional("vocab_size") ?? null,
    maxContext: keys.optional(MAX_CONTEXT) ?? null,
  };
}

/** The config and the models nested in it, down to the language model. */
export function levelsOf(config: Json): Keys[] {
  const levels: Keys[] = [];
  for (let level: Keys | undefined = new Keys(config); level; level = level.section(NESTED))
    levels.push(level);
  return levels;
}

function readSizes(keys: Keys): Sizes {
  const hiddenSize = keys.required(["hidden_size", "d_model", "n_embd", "n_embed"]);
  const layers = keys.required(LAYERS);
  if (layers > MAX_LAYERS) throw keys.invalid(LAYERS, `at most ${MAX_LAYERS}`);
  return { hiddenSize, layers, attentionHeads: keys.required(["num_attention_heads", "n_heads", "n_head"]) };
}
