import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { publishedConfigsFolder } from "../../../test/peers.js";
import { kvCache, loadModel, weightBytes } from "../src/index.js";

test("every config that aiconfigurator ships has a KV cache and weights of a known size", async () => {
  const folder = publishedConfigsFolder();
  const files = readdirSync(folder).filter(
    (file) => file.endsWith("_config.json") && !file.includes("hf_quant"),
  );
  expect(files.length).toBeGreaterThan(80);
  for (const file of files) {
    const shape = await loadModel(join(folder, file));
    const { routedExperts, other } = weightBytes(shape);
    const params = shape.routedExpertParams + shape.layerParams + shape.embeddingParams + shape.outputParams;
    expect.soft(kvCache(shape).bytesPerToken, file).toBeGreaterThan(0);
    // A name such as NVFP4 or FP8 says that most weights are narrower than 16 bits.
    const maxBytesPerWeight = /FP4/.test(file) ? 1.3 : /FP8/.test(file) ? 1.35 : 2;
    expect.soft((routedExperts + other) / params, file).toBeLessThanOrEqual(maxBytesPerWeight);
    // A name such as 235B states the parameters, with any vision tower. Llama 4's states the active ones.
    const billions = Number(/-(\d\d+)B/.exec(file)?.[1]);
    if (billions && !file.includes("Llama-4"))
      expect.soft(Math.abs(params / 1e9 / billions - 1), file).toBeLessThan(0.07);
  }
});
