import { expect } from "vitest";
import { askPython } from "../../../test/peers.js";
import { kvCache, ModelError, parseModelConfig } from "../src/index.js";

const script = new URL("transformers_answers.py", import.meta.url);
export const measure = (configs, device) => askPython(script, { configs, device, tokens: 7 });
export const defaultConfigs = () => askPython(script, null, "defaults");
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

export function accepts(config) {
  try {
    parseModelConfig(config);
    return true;
  } catch (error) {
    if (error instanceof ModelError) return false;
    throw error;
  }
}

/** Compares our reading of `config` with the tensors that transformers allocated. */
export function compare(config, theirs, label) {
  const shape = parseModelConfig(config);
  const ours = {
    routedExpertParams: shape.routedExpertParams,
    sharedExpertParams: 3 * shape.hiddenSize * shape.sharedIntermediateSize * shape.moeLayers,
    moeLayerIndices: shape.moeLayerIndices,
    layers: shape.attention.map((layer) => ({
      valuesPerToken: valuesPerToken(shape, layer),
      indexValuesPerToken: layer.indexHeadDim ?? 0,
      window: layer.window?.tokens ?? null,
    })),
  };
  expect.soft(theirs, label).toMatchObject(ours);
  if (theirs.error || sum(theirs.layers, "valuesPerToken") === 0) return;

  // Servers keep one input fewer for the convolution than transformers does.
  const convTokens = shape.attention.find((layer) => layer.kind === "linear")?.convTokens ?? 0;
  const stateValues = sum(theirs.layers, "stateValues") + convTokens * sum(theirs.layers, "convChannels");
  expect.soft(kvCache({ ...shape, dtype: "fp32" }).stateBytes, label).toBe(4 * stateValues);
}

function valuesPerToken(shape, layer) {
  if (layer.kind === "linear") return 0;
  // Servers keep the indexer's key in FP8, so it is compared apart.
  const alone = { ...shape, attention: [{ ...layer, indexHeadDim: 0 }] };
  return kvCache(alone, { dtype: "fp32" }).bytesPerToken / 4;
}
