// Finds the format that a quantisation config gives to the routed experts.
import { groupBy } from "@llmkit/core";
import { DTYPE_BYTES } from "../dtype.js";
import { ModelError } from "../error.js";
import type { LanguageModel } from "../parse.js";
import type { ExpertQuantization, RoutedExperts } from "../shape.js";
import { joinNames, type Matrix } from "../weights/matrices.js";
import { type ModuleNames, moduleNamesOf } from "../weights/naming.js";
import { findSection, listedNames, methodOf, readScheme } from "./read.js";
import type { QuantizationScheme } from "./scheme.js";

export function readExpertQuantization(
  { levels, keys, modelType, family }: LanguageModel,
  routed: RoutedExperts,
): ExpertQuantization | null {
  const expertDtype = keys.text("expert_dtype");
  const section = findSection(levels);
  if (!section) return null;
  const method = methodOf(section);
  const variant = section.get(method === "awq" ? "version" : ["checkpoint_format", "format"]);
  const stated = { method, variant: typeof variant === "string" ? variant.toLowerCase() : undefined };

  let scheme: QuantizationScheme;
  try {
    // The size of a scale does not matter here.
    scheme = readScheme(section, { modelDtypeBytes: DTYPE_BYTES.bf16, isMoe: true, expertDtype });
  } catch (error) {
    if (!(error instanceof ModelError) || error.code !== "unsupported-quantization") throw error;
    return { ...stated, spans: [] };
  }
  const naming = moduleNamesOf(modelType, family !== undefined, listedNames(section));
  const formats = routed.moeLayerIndices.map((layer) => {
    const format = scheme.formatOf(downMatrix(naming, layer, routed));
    return format ? { bits: format.bits, isInteger: format.isInteger ?? false, span: format.span } : null;
  });
  return { ...stated, format: mostCommon(formats), spans: scheme.formats.map(({ span }) => span) };
}

/** The down projection of a layer's first expert, which stands for all of its experts' matrices. */
function downMatrix(naming: ModuleNames, layer: number, routed: RoutedExperts): Matrix {
  const blocks = joinNames(joinNames(naming.layers, [String(layer)]), naming.moe);
  const experts = joinNames(blocks, ["experts"]);
  const leaves = naming.expertNames.map(({ down }) => `0.${down}`);
  return {
    names: [...joinNames(experts, leaves), ...experts],
    role: "expert",
    rows: routed.inputSize,
    columns: routed.intermediateSize,
    count: 1,
    isStacked: naming.hasStackedExperts,
  };
}

/** Of values that are equally common, the first wins. */
function mostCommon<Value>(values: Value[]): Value {
  const [largestGroup] = groupBy(values, (value) => value).sort((a, b) => b.length - a.length);
  return largestGroup?.[0];
}
