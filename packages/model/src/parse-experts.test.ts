import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { loadExperts, loadModel } from "./load.js";

const qwen = {
  model_type: "qwen3_moe",
  hidden_size: 64,
  moe_intermediate_size: 32,
  intermediate_size: 128,
  num_hidden_layers: 2,
  num_attention_heads: 2,
  num_key_value_heads: 1,
  num_experts: 8,
  num_experts_per_tok: 2,
  vocab_size: 32,
};
const folderOf = (keys) => scratchFolder({ "config.json": JSON.stringify({ ...qwen, ...keys }) });

test("an unknown attention is no reason to refuse the experts, but an unknown expert layout is", async () => {
  const folder = folderOf({ compress_ratios: [4, 128], moe_router_dtype: "float32" });
  await expect(loadModel(folder)).rejects.toThrow("compressed attention");
  expect(await loadExperts(folder)).toMatchObject({
    inputSize: 64,
    intermediateSize: 32,
    routedExperts: 8,
    topK: 2,
    moeLayerIndices: [0, 1],
    activation: { kind: "silu" },
  });
  await expect(loadExperts(folderOf({ expert_rank_size: 4 }))).rejects.toThrow("an unknown expert layout");
});

test("the experts' format is their own, whatever the rest of the model has", async () => {
  const formatOf = async (keys, ignore) => {
    const quantization_config = { quant_method: "modelopt", quant_algo: "NVFP4", group_size: 16, ignore };
    return (await loadExperts(folderOf({ ...keys, quantization_config }))).quantization.format?.bits;
  };
  expect(await formatOf({}, ["model.layers.*.self_attn*"])).toBe(4);
  expect(await formatOf({}, ["model.layers.*.mlp*"])).toBeUndefined();
  expect(await formatOf({ model_type: "gemma4_text", enable_moe_block: true }, ["model.layers.*.mlp*"])).toBe(
    4,
  );
});
