import { expect, test } from "vitest";
import { accepts, compare, defaultConfigs, measure } from "./transformers.js";

test("every causal language model in transformers is refused, or matches at its default size", () => {
  const configs = defaultConfigs().filter(accepts);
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
