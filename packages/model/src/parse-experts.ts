// Reads only the routed experts of a config, so that an attention layout that is not known here does not matter.

import { ModelError } from "./error.js";
import { readActivation, readExpertMath } from "./expert-math.js";
import { readRoutedExperts } from "./experts.js";
import { findLanguageModel, readSizes, readStatedDtype } from "./parse.js";
import { readExpertQuantization } from "./quantization/experts.js";
import type { ModelExperts } from "./shape.js";
import { refuseUnreadExpertKeys } from "./unsupported-keys.js";

/** Families whose experts are known here, though their attention is not. */
const EXPERT_FAMILIES = /^(gemma4|jamba|step3)/;

/** The routed experts of a parsed `config.json`. A dense model is the error `no-experts`. */
export function parseExpertConfig(config: unknown): ModelExperts {
  const model = findLanguageModel(config);
  const { keys, modelType, family } = model;
  const sizes = readSizes(model);
  const routed = readRoutedExperts(keys, sizes, family);
  if (!routed) throw new ModelError("no-experts", "the model has no routed experts");
  const quantization = readExpertQuantization(model, routed);
  refuseUnreadExpertKeys(keys);

  const dtype = readStatedDtype(model);
  return {
    knownFamily: family !== undefined || EXPERT_FAMILIES.test(modelType),
    dtype: dtype ?? "bf16",
    dtypeStated: dtype !== undefined,
    ...routed,
    ...readExpertMath(keys, modelType, sizes.hiddenSize),
    ...readActivation(keys, modelType),
    quantization,
  };
}
