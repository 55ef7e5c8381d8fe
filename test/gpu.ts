// What the tests on a real GPU share. They need PyTorch for the python3 on PATH, and the first GPU to themselves.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { scratchFolder } from "./scratch.js";

export const gpuEngine: string = fileURLToPath(new URL("gpu_engine.py", import.meta.url));

/** One expert in each layer takes 0.84 GiB, and all of them 216 GiB, so the GPU must be smaller than that. */
export const gpuModel = {
  model_type: "qwen3_moe",
  dtype: "bfloat16",
  hidden_size: 4096,
  num_hidden_layers: 48,
  vocab_size: 32_000,
  num_attention_heads: 32,
  num_key_value_heads: 4,
  head_dim: 128,
  max_position_embeddings: 32_768,
  num_experts: 256,
  num_experts_per_tok: 8,
  moe_intermediate_size: 768,
};

export function gpuModelFolder(): string {
  return scratchFolder({ "config.json": JSON.stringify(gpuModel) });
}

export function gpuEngineCommand(gpuExperts: number): string[] {
  const model = gpuModelFolder();
  return [gpuEngine, "--model-path", model, "--port", "{port}", "--kt-num-gpu-experts", String(gpuExperts)];
}

/** Asks nvidia-smi about the first GPU, without any of llmkit's code. */
export function askFirstGpu(field: string): string {
  const args = [`--query-gpu=${field}`, "--id=0", "--format=csv,noheader,nounits"];
  return execFileSync("nvidia-smi", args, { encoding: "utf8" }).trim();
}
