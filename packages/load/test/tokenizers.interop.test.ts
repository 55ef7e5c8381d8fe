import { fileURLToPath } from "node:url";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { loadTokenizer, probeText, type WorkloadOptions } from "../src/workloads/index.js";
import { sharedLength, take, textOf } from "../src/workloads/testing.js";
import type { Tokenizer } from "../src/workloads/types.js";
import { WORDS } from "../src/workloads/words.js";

vi.stubEnv("HF_HUB_CACHE", fileURLToPath(new URL("../../../.peers/huggingface", import.meta.url)));

const templates: Record<string, (text: string) => string> = {
  "no template": (text) => text,
  ChatML: (text) => `<|im_start|>user\n${text}<|im_end|>\n<|im_start|>assistant\n`,
  "a template that trims": (text) => `[INST] ${text.trim()} [/INST]`,
};

describe.each([
  "openai-community/gpt2",
  "google-t5/t5-small",
  "HuggingFaceTB/SmolLM2-135M-Instruct",
  "google-bert/bert-base-uncased",
])("%s", (model) => {
  let tokenizer: Tokenizer;
  const count = async (text: string) => (await tokenizer.encode(text)).length;

  beforeAll(async () => {
    tokenizer = await loadTokenizer(model);
  });

  test("every word is one token, first or not", async () => {
    expect(await count(WORDS.join(" "))).toBe(WORDS.length);
    for (const word of WORDS) expect(await count(word), word).toBe(1);
    expect(await count(probeText("1").text)).toBe(probeText("1").words);
  });

  describe.each(Object.entries(templates))("with %s", (_, wrap) => {
    test.each([true, false])(
      "the server counts the length asked for (calibrated: %s)",
      async (calibrated) => {
        const probe = probeText("1");
        const overheadTokens = (await count(wrap(probe.text))) - probe.words;
        const given = { tokenizer: calibrated ? tokenizer : undefined, overheadTokens, nonce: "1" };
        const cases: [WorkloadOptions, number, number][] = [
          [{ randomInputLen: 64, randomRangeRatio: 1 }, 200, 64],
          [{ randomInputLen: 4000, randomRangeRatio: 1 }, 3, 4000],
          [{ datasetName: "generated-shared-prefix" }, 3, 2048 + 128],
        ];
        for (const [options, jobs, length] of cases) {
          for (const job of await take(options, jobs, given))
            expect(await count(wrap(textOf(job)))).toBe(length);
        }
      },
    );
  });

  test("a group shares its system prompt's tokens and no more", async () => {
    const jobs = await take({ datasetName: "generated-shared-prefix", gspNumGroups: 1 }, 2, { tokenizer });
    const [a, b] = await Promise.all(jobs.map((job) => tokenizer.encode(textOf(job))));
    expect(sharedLength(a, b)).toBe(2048);
  });

  test("calibrating takes five calls", async () => {
    const encode = vi.fn(tokenizer.encode);
    await take({}, 100, { tokenizer: { encode } });
    expect(encode).toHaveBeenCalledTimes(5);
  });
});

test("GPT-2's ids are the published ones", async () => {
  expect(await (await loadTokenizer("openai-community/gpt2")).encode("Hello world")).toEqual([15496, 995]);
});
