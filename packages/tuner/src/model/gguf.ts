import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { codeOf, messageOf } from "@llmkit/core";
import { TunerError } from "../error.js";
import type { ModelFacts } from "./facts.js";

/** The tensors that `--n-cpu-moe` moves. */
const EXPERT_TENSOR = /^blk\.(\d+)\.ffn_\w+_(?:ch)?exps\b/;
const SHARD = /-\d{5}-of-(\d{5})(\.gguf)$/i;

interface Part {
  metadata: Record<string, unknown>;
  tensors: { name: string; bytes: number }[];
}

/** From the headers of a GGUF and of its other shards. */
export async function readGguf(path: string): Promise<ModelFacts> {
  const parts: Part[] = [];
  for (const shard of shardsOf(path)) parts.push(await readPart(shard));
  const [{ metadata }] = parts;
  const numbers = (key: string): number[] =>
    [metadata[`${metadata["general.architecture"]}.${key}`] ?? []].flat().map(Number);
  const [layers] = numbers("block_count");

  const bytes = { experts: 0, other: 0 };
  const [moeLayers, attending] = [new Set<number>(), new Set<number>()];
  for (const tensor of parts.flatMap(({ tensors }) => tensors)) {
    const layer = Number(/^blk\.(\d+)\./.exec(tensor.name)?.[1]);
    const isExpert = EXPERT_TENSOR.test(tensor.name);
    if (isExpert) moeLayers.add(layer);
    if (tensor.name.includes(".attn_output.")) attending.add(layer);
    // The input table stays on the CPU.
    if (tensor.name !== "token_embd.weight") bytes[isExpert ? "experts" : "other"] += tensor.bytes;
  }

  const heads = Math.max(1, ...numbers("attention.head_count"));
  const [keySize = numbers("embedding_length")[0] / heads] = numbers("attention.key_length");
  const [valueSize = keySize] = numbers("attention.value_length");
  const kvHeads = Math.max(0, ...numbers("attention.head_count_kv")) || heads;
  // Latent attention's values are part of its keys.
  const width = keySize + (numbers("attention.key_length_mla").length > 0 ? 0 : valueSize);
  return {
    path,
    experts: numbers("expert_count")[0] ?? 0,
    moeLayerIndices: [...moeLayers].sort((a, b) => a - b),
    expertBytes: bytes.experts,
    otherBytes: bytes.other,
    kvBytesPerToken: 2 * (attending.size || layers) * kvHeads * width || 1,
    stateBytes: 0,
    maxContext: numbers("context_length")[0],
    isRough: false,
  };
}

function shardsOf(path: string): string[] {
  const [, total = "", ending] = SHARD.exec(path) ?? [];
  const nameOf = (index: number): string => `-${String(index + 1).padStart(5, "0")}-of-${total}${ending}`;
  return Number(total) > 0
    ? Array.from({ length: Number(total) }, (_, index) => path.replace(SHARD, nameOf(index)))
    : [path];
}

async function readPart(path: string): Promise<Part> {
  try {
    const { size } = await stat(path);
    // Loaded here, since the other engines have no use for it.
    const { gguf } = await import("@huggingface/gguf");
    const { metadata, tensorInfos, tensorDataOffset } = await gguf(resolve(path), { allowLocalFile: true });
    const sorted = tensorInfos.map(({ name, offset }) => ({
      name,
      start: Number(tensorDataOffset + offset),
    }));
    sorted.sort((a, b) => a.start - b.start);
    // The reader takes what lies past the end for zeros.
    if (Number(tensorDataOffset) - 64 > size || sorted.some(({ start }) => start >= size))
      throw new Error("it is cut short");
    const tensors = sorted.map(({ name, start }, at) => ({
      name,
      bytes: (sorted[at + 1]?.start ?? size) - start,
    }));
    return { metadata: metadata as Record<string, unknown>, tensors };
  } catch (cause) {
    const problem = codeOf(cause) === "ENOENT" ? "no such file" : `${messageOf(cause)}; download it again`;
    throw new TunerError("bad-model", `cannot read ${path}: ${problem}`, { option: "model", cause });
  }
}
