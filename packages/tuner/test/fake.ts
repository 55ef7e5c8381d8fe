import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { GIB } from "@llmkit/core";
import type { TunerEngine, TunerOptions } from "../src/index.js";

export const fakeEngine: string = fileURLToPath(new URL("fake-engine.mjs", import.meta.url));

/** 16 experts in 4 layers. One in each layer takes 0.75 GiB, and the pool's 8,192 tokens 0.125 GiB. */
export const config = {
  model_type: "qwen3_moe",
  hidden_size: 4096,
  num_hidden_layers: 4,
  vocab_size: 1000,
  num_attention_heads: 32,
  num_key_value_heads: 8,
  head_dim: 128,
  max_position_embeddings: 32_768,
  num_experts: 16,
  num_experts_per_tok: 2,
  moe_intermediate_size: 8192,
};

/** Under KTransformers 6.875 GiB are left for experts, so 9 fit. Up to 13 start, and die of a long prompt. */
const world = {
  experts: 16,
  moeLayerIndices: [0, 1, 2, 3],
  gpuBytes: 12 * GIB,
  contextBytes: 0.5 * GIB,
  otherBytes: GIB,
  expertBytes: 12 * GIB,
  kvBytesPerToken: 16_384,
  startBytes: 0.25 * GIB,
  requestBytes: 3.25 * GIB,
};

export interface Launched {
  value: number;
  args: string[];
  pids: number[];
  mark?: string;
}

/** Sets a folder up for the fake engine. */
export function fakeIn(folder: string, engine: TunerEngine = "ktransformers") {
  const write = (name: string, content: object): void =>
    writeFileSync(join(folder, name), JSON.stringify(content));
  const script = ({ world: changes, ...rest }: Record<string, object>): void =>
    write("fake.json", { world: { ...world, engine, ...changes }, ...rest });
  write("config.json", config);
  writeFileSync(join(folder, "launches.jsonl"), "");
  script({});
  const options: TunerOptions = {
    engine,
    model: folder,
    workDir: join(folder, "work"),
    env: { FAKE: folder },
    maxTotalTokens: 8192,
    maxRunningRequests: 3,
    gpuMemoryBytes: 12 * GIB,
    ...(engine === "ktransformers"
      ? { python: fakeEngine, cpuThreads: 1, numaNodes: 1 }
      : { program: fakeEngine }),
  };
  const launches = (): Launched[] =>
    readFileSync(join(folder, "launches.jsonl"), "utf8")
      .split("\n")
      .flatMap((line) => (line ? JSON.parse(line) : []));
  const survivors = (): number[] => launches().flatMap(({ pids }) => pids.filter(isRunning));
  return { folder, options, script, write, launches, survivors };
}

function isRunning(pid: number): boolean {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
