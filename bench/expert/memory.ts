// The peak memory of bench-expert, against the size of its weights, and whether it grows over a long run.

import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { MIB } from "@llmkit/core";
import { encodeSafetensorsPieces, fromFloat32 } from "@llmkit/tensor";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { checkFlat, checkPeak, type Watched, watchMemory } from "../resident.js";
import { benchExpert } from "./programs.js";

const watch = (args: string[]): Promise<Watched> => watchMemory([benchExpert, "--port", "0", ...args]);

/** What Node and the client may take beside the weights. */
const BASE_BYTES = 200 * MIB;

/** An expert has three matrices of hidden x intermediate values. */
const DEFAULT_EXPERT_VALUES = 3 * 4096 * 11008;
const QWEN_LAYER_VALUES = 128 * 3 * 2048 * 768;
const Q4_K_VALUE_BYTES = 144 / 256;

export async function checkMemory(): Promise<Comparison[]> {
  const comparisons: Comparison[] = [];
  for (const [dtype, valueBytes] of Object.entries({ fp32: 4, bf16: 2 })) {
    const allowed = 1.3 * DEFAULT_EXPERT_VALUES * valueBytes + BASE_BYTES;
    comparisons.push(checkPeak(`peak, default run in ${dtype}`, await watch(["--dtype", dtype]), allowed));
  }
  const longRun = "--hidden-size 64 --intermediate-size 128 --batch-size 1 --num-requests 100000";
  return [...comparisons, checkFlat("flat over 100,000 requests", await watch(longRun.split(" ")))];
}

/** Two layers of Qwen3-30B-A3B's sizes in bf16, a shard each. */
async function writeCheckpoint(folder: string): Promise<void> {
  const sizes = { hidden_size: 2048, moe_intermediate_size: 768, num_experts: 128, num_experts_per_tok: 8 };
  const rest = {
    model_type: "qwen3_moe",
    num_hidden_layers: 2,
    num_attention_heads: 32,
    num_key_value_heads: 4,
  };
  await writeFile(join(folder, "config.json"), JSON.stringify({ ...sizes, ...rest }));
  const matrix = fromFloat32(
    new Float32Array(2048 * 768).map((_, i) => Math.sin(i * i) / 40),
    "bf16",
  );
  const shapes = Object.entries({ gate: [768, 2048], up: [768, 2048], down: [2048, 768] });
  for (const layer of [0, 1]) {
    const tensors = Array.from({ length: 128 }, (_, expert) =>
      shapes.map(([name, shape]) => [
        `model.layers.${layer}.mlp.experts.${expert}.${name}_proj.weight`,
        { ...matrix, shape },
      ]),
    );
    await writeFile(
      join(folder, `${layer}.safetensors`),
      encodeSafetensorsPieces(Object.fromEntries(tensors.flat())),
    );
  }
}

/** The whole command, with its client and the reference in the same process. */
export function checkLayerMemory(): Promise<Comparison[]> {
  return inTempFolder(async (folder) => {
    await writeCheckpoint(folder);
    // Each run's last flag takes the folder.
    const runs = [
      { name: "a checkpoint's layer", flags: "--weights", layers: 1, valueBytes: 2 },
      { name: "two layers", flags: "--no-verify --weights", layers: 2, valueBytes: 2 },
      {
        name: "a layer widened to fp32",
        flags: "--no-verify --dtype fp32 --weights",
        layers: 1,
        valueBytes: 4,
      },
      { name: "a seeded layer", flags: "--no-verify --model", layers: 1, valueBytes: 2 },
      {
        name: "a seeded Q4_K layer",
        flags: "--weight-format q4_k --model",
        layers: 1,
        valueBytes: Q4_K_VALUE_BYTES,
      },
      {
        name: "two seeded FP8 layers",
        flags: "--no-verify --weight-format fp8 --model",
        layers: 2,
        valueBytes: 1,
      },
      { name: "a layer in wasm", flags: "--no-verify --backend wasm --weights", layers: 1, valueBytes: 4 },
    ];
    const comparisons: Comparison[] = [];
    for (const { name, flags, layers, valueBytes } of runs) {
      const watched = await watch([
        ...flags.split(" "),
        folder,
        `--layers=0-${layers - 1}`,
        "--batch-size=1",
      ]);
      const allowed = 1.15 * layers * QWEN_LAYER_VALUES * valueBytes + BASE_BYTES;
      comparisons.push(checkPeak(`peak, ${name}`, watched, allowed));
    }
    return comparisons;
  });
}
