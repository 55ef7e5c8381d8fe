import { existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { kvCache, loadModel, weightBytes } from "./index.js";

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

const newer = new URL("../newer-model-configs/", configs);

describe.skipIf(!existsSync(newer))("newer published configs", () => {
  const loadNewer = (name) => loadModel(fileURLToPath(new URL(name, newer)));

  // The parameters are the publishers' own figures, in billions, without speculative layers and towers.
  test.each([
    ["DeepSeek-V4-Flash", 284, Math.ceil((21 * (584 + 132)) / 4 + (20 * 584) / 128), 43 * 584],
    ["GLM-5.2-FP8", 744, 78 * 576 * 2 + 21 * 132, 0],
    ["MiMo-V2-Flash", 309, 9 * 4 * 320 * 2, 39 * 8 * 320 * 2],
    ["MiniMax-M3", 428, 60 * 4 * 256 * 2 + 57 * 128 * 2, 0],
    ["NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", 31.6, 6 * 2 * 256 * 2, 0],
    ["Step-3.7-Flash", 196, 12 * 8 * 256 * 2, 33 * 8 * 256 * 2],
    ["gemma-4-26B-A4B", 25.2, 5 * 2 * 1024 * 2, 25 * 8 * 512 * 2],
  ])("%s has %d billion parameters, and keeps %i bytes a token", async (name, billions, full, windowed) => {
    const shape = await loadNewer(name);
    const params = shape.routedExpertParams + shape.layerParams + shape.embeddingParams + shape.outputParams;
    expect(Math.abs(params / (billions * 1e9) - 1)).toBeLessThan(0.01);
    expect(shape.knownFamily).toBe(true);
    expect(kvCache(shape)).toMatchObject({ fullBytesPerToken: full, bytesPerToken: full + windowed });
  });

  test.each([
    ["DeepSeek-V4-Flash", "mxfp4", "8-bit", 156],
    ["Qwen3-235B-A22B-NVFP4", "nvfp4", "nvfp4", 134],
    ["Qwen3.6-35B-A3B-NVFP4", "weight-only", "8-bit", 21],
  ])("%s has %s experts and %s layers", async (name, expertKind, layerKind, gigabytes) => {
    const shape = await loadNewer(name);
    const { routedExperts, other } = weightBytes(shape);
    expect(shape.weights).toMatchObject({ expertKind, layerKind });
    expect(Math.round((routedExperts + other) / 1e9)).toBe(gigabytes);
  });
});
