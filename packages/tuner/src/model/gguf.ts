// Reads the facts of a model from the headers of a GGUF file and of its other shards.
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { codeOf, messageOf } from "@llmkit/core";
import { TunerError } from "../error.js";
import type { ModelFacts } from "./facts.js";

/** The tensors that `--n-cpu-moe` moves. */
const EXPERT_TENSOR = /^blk\.(\d+)\.ffn_\w+_(?:ch)?exps\b/;
/** llama.cpp keeps the table of input embeddings on the CPU. */
const INPUT_TENSOR = "token_embd.weight";
const SHARD_ENDING = /-\d{5}-of-(\d{5})(\.gguf)$/i;
/** llama.cpp keeps its KV cache in 16 bits by default. */
const KV_VALUE_BYTES = 2;
/** The tensors' data starts at an aligned offset, and a file without tensors may end before that padding. */
const MAX_PADDING_BYTES = 64;

interface GgufShard {
  metadata: Record<string, unknown>;
  tensors: { name: string; bytes: number }[];
}

export async function readGguf(path: string): Promise<ModelFacts> {
  const shards: GgufShard[] = [];
  for (const shardPath of shardPathsOf(path)) shards.push(await readShard(shardPath));
  const [{ metadata }] = shards;

  let expertBytes = 0;
  let otherBytes = 0;
  const moeLayers = new Set<number>();
  const attentionLayers = new Set<number>();
  for (const { name, bytes } of shards.flatMap(({ tensors }) => tensors)) {
    const layer = Number(/^blk\.(\d+)\./.exec(name)?.[1]);
    if (name.includes(".attn_output.")) attentionLayers.add(layer);
    if (EXPERT_TENSOR.test(name)) {
      moeLayers.add(layer);
      expertBytes += bytes;
    } else if (name !== INPUT_TENSOR) {
      otherBytes += bytes;
    }
  }

  const kvLayers = attentionLayers.size || numbersAt(metadata, "block_count")[0];
  return {
    path,
    experts: numbersAt(metadata, "expert_count")[0] ?? 0,
    moeLayerIndices: [...moeLayers].sort((a, b) => a - b),
    expertBytes,
    otherBytes,
    // A file that lacks the sizes of its attention gets 1, so that the search can still go on.
    kvBytesPerToken: KV_VALUE_BYTES * kvLayers * kvValuesPerLayer(metadata) || 1,
    stateBytes: 0,
    maxContext: numbersAt(metadata, "context_length")[0],
    isRough: false,
  };
}

/** A setting of the model's architecture. It is one number, one for each layer, or absent. */
function numbersAt(metadata: GgufShard["metadata"], key: string): number[] {
  const value = metadata[`${metadata["general.architecture"]}.${key}`] ?? [];
  return [value].flat().map(Number);
}

/** The values that one token adds to the cache of one layer. */
function kvValuesPerLayer(metadata: GgufShard["metadata"]): number {
  const heads = Math.max(1, ...numbersAt(metadata, "attention.head_count"));
  const kvHeads = Math.max(0, ...numbersAt(metadata, "attention.head_count_kv")) || heads;
  const keySize =
    numbersAt(metadata, "attention.key_length")[0] ?? numbersAt(metadata, "embedding_length")[0] / heads;
  const valueSize = numbersAt(metadata, "attention.value_length")[0] ?? keySize;
  // Latent attention's values are part of its keys.
  const isLatent = numbersAt(metadata, "attention.key_length_mla").length > 0;
  return kvHeads * (isLatent ? keySize : keySize + valueSize);
}

function shardPathsOf(path: string): string[] {
  const [, total = "", extension] = SHARD_ENDING.exec(path) ?? [];
  if (Number(total) === 0) return [path];
  return Array.from({ length: Number(total) }, (_, index) => {
    const number = String(index + 1).padStart(total.length, "0");
    return path.replace(SHARD_ENDING, `-${number}-of-${total}${extension}`);
  });
}

async function readShard(path: string): Promise<GgufShard> {
  try {
    const { size } = await stat(path);
    // The reader is loaded only now, since the other engines have no use for it.
    const { gguf } = await import("@huggingface/gguf");
    const { metadata, tensorInfos, tensorDataOffset } = await gguf(resolve(path), { allowLocalFile: true });
    const places = tensorInfos
      .map(({ name, offset }) => ({ name, start: Number(tensorDataOffset + offset) }))
      .sort((a, b) => a.start - b.start);
    // The reader takes what lies past the end of the file for zeros, and so does not notice a short one.
    const isHeaderCut = Number(tensorDataOffset) - MAX_PADDING_BYTES > size;
    if (isHeaderCut || places.some(({ start }) => start >= size)) throw new Error("it is cut short");
    // Each tensor reaches to the start of the next, so no table of the formats' sizes is needed.
    const tensors = places.map(({ name, start }, index) => ({
      name,
      bytes: (places[index + 1]?.start ?? size) - start,
    }));
    return { metadata: metadata as Record<string, unknown>, tensors };
  } catch (cause) {
    const problem = codeOf(cause) === "ENOENT" ? "no such file" : `${messageOf(cause)}; download it again`;
    throw new TunerError("bad-model", `cannot read ${path}: ${problem}`, { option: "model", cause });
  }
}
