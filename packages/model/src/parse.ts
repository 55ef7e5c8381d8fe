import { isObject } from "@llmkit/system";
import { readAttention, type Sizes } from "./attention.js";
import { readDtype } from "./dtype.js";
import { ModelError } from "./error.js";
import { readExpertMath } from "./expert-math.js";
import { readExperts } from "./experts.js";
import { familyName, familyOf } from "./families.js";
import { Keys, show } from "./keys.js";
import { MAX_CONTEXT } from "./layer-types.js";
import { countOtherParams } from "./params.js";
import { readKvQuantization, readQuantization } from "./quantization.js";
import { refuseOtherArchitectures, refuseUnreadLayoutKeys } from "./screen.js";
import type { ModelShape } from "./shape.js";

export const NESTED = ["text_config", "llm_config", "language_config", "thinker_config"];
const LAYERS = ["num_hidden_layers", "n_layers", "n_layer", "num_layers"];
const DTYPE = ["dtype", "torch_dtype"];
const QUANTIZATION = ["quantization_config", "compression_config"];
/** Far above any model, and low enough that a mistyped count cannot exhaust memory. */
const MAX_LAYERS = 10_000;

/** The shape of the language model in a parsed `config.json`. */
export function parseModelConfig(config: unknown): ModelShape {
  if (!isObject(config)) {
    throw new ModelError("invalid-config", `a config must be a JSON object, got ${show(config)}`);
  }
  const outer = new Keys(config);
  let inner = outer;
  while (inner.find(NESTED)) inner = inner.section(NESTED) as Keys;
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
  refuseUnreadLayoutKeys(keys, experts.isMoe);

  // Servers look at the outer object first, and a nested one may keep a dtype from before a conversion.
  const quantization = outer.section(QUANTIZATION) ?? keys.section(QUANTIZATION);
  const dtype = readDtype(outer, DTYPE) ?? readDtype(keys, DTYPE);
  return {
    modelType: outer.text("model_type") ?? null,
    knownFamily: family !== undefined,
    dtype: dtype ?? "bf16",
    dtypeStated: dtype !== undefined,
    ...sizes,
    attention,
    ...experts,
    ...readExpertMath(keys, name, sizes.hiddenSize),
    ...countOtherParams(keys, name, { ...sizes, attention, ...experts }, outer),
    vocabSize: keys.optional("vocab_size") ?? null,
    maxContext: keys.optional(MAX_CONTEXT) ?? null,
    quantization: readQuantization(quantization),
    kvQuantization: readKvQuantization(quantization),
  };
}

function readSizes(keys: Keys): Sizes {
  const hiddenSize = keys.required(["hidden_size", "d_model", "n_embd", "n_embed"]);
  const layers = keys.required(LAYERS);
  if (layers > MAX_LAYERS) throw keys.invalid(LAYERS, `at most ${MAX_LAYERS}`);
  return { hiddenSize, layers, attentionHeads: keys.required(["num_attention_heads", "n_heads", "n_head"]) };
}
