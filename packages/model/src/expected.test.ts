import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { kvCache, loadModel } from "./index.js";

const configs = new URL("../../../../shared/data/model-configs/", import.meta.url);
const load = (name) => loadModel(fileURLToPath(new URL(name, configs)));

describe.skipIf(!existsSync(configs))("published configs", () => {
  test("give the expected experts and sizes", async () => {
    const expected = JSON.parse(readFileSync(new URL("expected.json", configs), "utf8"));
    expect(Object.keys(expected).length).toBeGreaterThan(10);
    for (const [name, values] of Object.entries(expected)) {
      expect(await load(name), name).toMatchObject({ ...values, knownFamily: true });
    }
  });

  test.each([
    ["DeepSeek-V3", 61 * 576 * 2, []],
    ["DeepSeek-V2-Lite", 27 * 576 * 2, []],
    ["Kimi-K2-Instruct", 61 * 576 * 2, []],
    ["Qwen3-8B", 144 * 1024, []],
    ["Qwen3-30B-A3B", 96 * 1024, []],
    ["Qwen3-VL-30B-A3B-Instruct", 96 * 1024, []],
    ["Qwen3-235B-A22B", 188 * 1024, []],
    ["Qwen3.5-35B-A3B", 20 * 1024, []],
    ["Mixtral-8x7B-v0.1", 128 * 1024, []],
    ["DBRX", 160 * 1024, []],
    ["gpt-oss-120b", 72 * 1024, [{ tokens: 128, bytesPerToken: 36 * 1024 }]],
    ["Llama-4-Maverick-17B-128E-Instruct", 192 * 1024, [{ tokens: 8192, bytesPerToken: 144 * 1024 }]],
  ])("%s keeps %i bytes a token", async (name, bytesPerToken, windows) => {
    expect(kvCache(await load(name))).toMatchObject({ dtype: "bf16", bytesPerToken, windows });
  });
});
