import { expect, test } from "vitest";
import { tinyConfigs } from "./tiny-configs.js";
import { accepts, compare, measure } from "./transformers.js";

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
