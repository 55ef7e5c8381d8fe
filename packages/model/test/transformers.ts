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
    sharedExpertParams: matricesOf(shape) * shape.hiddenSize * shape.sharedIntermediateSize * shape.moeLayers,
    moeLayerIndices: shape.moeLayerIndices,
    layers: shape.attention.map((layer) => ({
      valuesPerToken: valuesPerToken(shape, layer),
      indexValuesPerToken: layer.indexHeadDim ?? 0,
      pooledValues: layer.ratio ? layer.headDim : 0,
      window: layer.sharesCache ? null : (layer.window?.tokens ?? layer.windowTokens ?? null),
    })),
  };
  expect.soft(theirs, label).toMatchObject(ours);
  if (theirs.error || sum(theirs.layers, "valuesPerToken") === 0) return;

  // Servers keep one input fewer for the convolution than transformers does.
  const convTokens = shape.attention.find((layer) => layer.kind === "linear")?.convTokens ?? 0;
  const stateValues = sum(theirs.layers, "stateValues") + convTokens * sum(theirs.layers, "convChannels");
  expect.soft(kvCache({ ...shape, dtype: "fp32" }).stateBytes, label).toBe(4 * stateValues);
}

const matricesOf = (shape) => (shape.modelType === "nemotron_h" ? 2 : 3);

function valuesPerToken(shape, layer) {
  if (layer.kind === "linear" || layer.kind === "none" || layer.sharesCache) return 0;
  // The indexer's key and the pooled entries are compared apart.
  const alone = { ...shape, attention: [{ ...layer, indexHeadDim: 0, ratio: 0 }] };
  return kvCache(alone, { dtype: "fp32" }).bytesPerToken / 4;
}
