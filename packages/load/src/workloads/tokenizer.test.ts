import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { loadTokenizer } from "./index.js";

const definition = JSON.stringify({
  added_tokens: [],
  normalizer: null,
  pre_tokenizer: { type: "WhitespaceSplit" },
  model: {
    type: "WordPiece",
    unk_token: "?",
    continuing_subword_prefix: "##",
    vocab: { "?": 0, "<s>": 1, a: 2, b: 3 },
  },
  post_processor: { type: "BertProcessing", cls: ["<s>", 1], sep: ["<s>", 1] },
  decoder: null,
});

test("loads a folder or a file, and adds no special tokens", async () => {
  const folder = scratchFolder({ "tokenizer.json": definition, "saved.json": `\ufeff${definition}` });
  for (const path of [folder, join(folder, "saved.json")]) {
    expect(await (await loadTokenizer(path)).encode("b a")).toEqual([3, 2]);
  }
});

test.each([
  [".", "has no tokenizer.json"],
  ["absent.json", "absent.json does not exist"],
  ["absent", "is neither a folder nor a name"],
  ["config.json", "is not a Hugging Face tokenizer.json"],
  ["tokenizer.model", "is not a Hugging Face tokenizer.json"],
])("explains %s", async (name, problem) => {
  const folder = scratchFolder({ "config.json": "{}", "tokenizer.model": "\n\x0e" });
  await expect(loadTokenizer(join(folder, name))).rejects.toMatchObject({
    code: "tokenizer-unavailable",
    message: expect.stringContaining(problem),
  });
});
