import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { safetensorsFile } from "../../../model/test/checkpoints.js";
import { readModel } from "./read.js";

const config = {
  model_type: "qwen3_moe",
  hidden_size: 128,
  vocab_size: 128,
  num_hidden_layers: 1,
  num_attention_heads: 1,
  num_key_value_heads: 1,
  num_experts: 4,
  num_experts_per_tok: 2,
  moe_intermediate_size: 128,
};
const EXPERT_PARAMS = 4 * 3 * 128 * 128;

function read(files: object, serverArgs: string[] = []) {
  const model = scratchFolder({ "config.json": JSON.stringify(config), ...files });
  return readModel({ model, serverArgs, tensorParallelSize: 1 });
}
const modelOpt = (quantization: object) => ({ "hf_quant_config.json": JSON.stringify({ quantization }) });

test("the experts and the cache have the checkpoint's formats, unless a flag names the cache's", async () => {
  const files = modelOpt({
    quant_algo: "MIXED_PRECISION",
    kv_cache_quant_algo: "FP8",
    quantized_layers: { "model.layers.0.mlp.experts": { quant_algo: "MXFP4" } },
  });
  expect(await read(files)).toMatchObject({ expertBytes: (EXPERT_PARAMS * 17) / 32, kvBytesPerToken: 256 });
  expect(await read(files, ["--kv-cache-dtype", "bf16"])).toMatchObject({ kvBytesPerToken: 512 });
});

test("a format that is not known is refused by name", async () => {
  await expect(read(modelOpt({ quant_algo: "FP3" }))).rejects.toMatchObject({
    code: "bad-model",
    message: expect.stringContaining('"FP3"'),
  });
});

test("headers change the sizes, and not those that identify a saved tuning", async () => {
  const { expertBytes, otherBytes } = await read({});
  const weights = safetensorsFile({ "model.layers.0.mlp.experts.0.up_proj.weight": 64 });
  expect(await read({ "model.safetensors": weights })).toMatchObject({
    expertBytes: 64,
    nominalSizes: { expertBytes, otherBytes },
  });
});
