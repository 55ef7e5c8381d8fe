import { expect, test } from "vitest";
import { askPython } from "../../../test/peers.js";
import { kvCache, ModelError, parseModelConfig } from "../src/index.js";
import { tinyConfigs } from "./tiny-configs.js";

const script = new URL("transformers_answers.py", import.meta.url);
const measure = (configs, device) => askPython(script, { configs, device, tokens: 7 });
const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

function accepts(config) {
  try {
    parseModelConfig(config);
    return true;
  } catch (error) {
    if (error instanceof ModelError) return false;
    throw error;
  }
}

/** Compares our reading of `config` with the tensors that transformers allocated. */
function compare(config, theirs, label) {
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

test("each family's cache and experts match a tiny model's, as published and as transformers saves it", () => {
  const answers = measure(tinyConfigs, "cpu");
  tinyConfigs.forEach((config, i) => {
    expect(answers[i].error, config.model_type).toBeUndefined();
    compare(config, answers[i], config.model_type);
    compare(answers[i].saved, answers[i], `${config.model_type}, saved`);
  });
});

test("a config that lacks any one key is refused, or read as transformers reads it", () => {
  const unrelated = ["model_type", "vocab_size", "pad_token_id"];
  const cases = tinyConfigs
    .flatMap((config) =>
      Object.keys(config)
        .filter((key) => !unrelated.includes(key))
        .map((key) => ({
          config: { ...config, [key]: undefined },
          label: `${config.model_type} without ${key}`,
        })),
    )
    .filter(({ config }) => accepts(config));
  const answers = measure(
    cases.map(({ config }) => config),
    "cpu",
  );
  // The library's default for a key may not fit the other tiny sizes.
  const built = cases.map((c, i) => ({ ...c, answer: answers[i] })).filter(({ answer }) => !answer.error);
  expect(built.length).toBeGreaterThan(150);
  for (const { config, answer, label } of built) compare(config, answer, label);
});

test("every causal language model in transformers is refused, or matches at its default size", () => {
  const configs = askPython(script, null, "defaults").filter(accepts);
  const answers = measure(
    configs.map(({ model_type }) => ({ model_type })),
    "meta",
  );
  // A few default configs describe no model that runs.
  const built = configs
    .map((config, i) => ({ config, answer: answers[i] }))
    .filter(({ answer }) => !answer.error);
  expect(built.length).toBeGreaterThan(90);
  for (const { config, answer } of built) compare(config, answer, config.model_type);
});
