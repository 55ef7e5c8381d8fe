// Reads the facts of a model from the headers of a GGUF file and of its other shards.
import { messageOf } from "@llmkit/core";
import { type GgufModel, ggufNumbers, readGguf } from "@llmkit/tensor";
import { TunerError } from "../error.js";
import type { ModelFacts } from "./facts.js";

/** The tensors that `--n-cpu-moe` moves. */
const EXPERT_TENSOR = /^blk\.(\d+)\.ffn_\w+_(?:ch)?exps\b/;
/** llama.cpp keeps the table of input embeddings on the CPU. */
const INPUT_TENSOR = "token_embd.weight";
/** llama.cpp keeps its KV cache in 16 bits by default. */
const KV_VALUE_BYTES = 2;

export async function readGgufFacts(path: string): Promise<ModelFacts> {
  const model = await readGguf(path).catch((cause) => {
    throw new TunerError("bad-model", `cannot read ${messageOf(cause)}`, { option: "model", cause });
  });

  let expertBytes = 0;
  let otherBytes = 0;
  const moeLayers = new Set<number>();
  const attentionLayers = new Set<number>();
  for (const { name, bytes } of model.tensors.values()) {
    const layer = Number(/^blk\.(\d+)\./.exec(name)?.[1]);
    if (name.includes(".attn_output.")) attentionLayers.add(layer);
    if (EXPERT_TENSOR.test(name)) {
      moeLayers.add(layer);
      expertBytes += bytes;
    } else if (name !== INPUT_TENSOR) {
      otherBytes += bytes;
    }
  }

  const kvLayers = attentionLayers.size || ggufNumbers(model, "block_count")[0];
  return {
    path,
    experts: ggufNumbers(model, "expert_count")[0] ?? 0,
    moeLayerIndices: [...moeLayers].sort((a, b) => a - b),
    expertBytes,
    otherBytes,
    // A file that lacks the sizes of its attention gets 1, so that the search can still go on.
    kvBytesPerToken: KV_VALUE_BYTES * kvLayers * kvValuesPerLayer(model) || 1,
    stateBytes: 0,
    maxContext: ggufNumbers(model, "context_length")[0],
    isRough: false,
  };
}

/** The values that one token adds to the cache of one layer. */
function kvValuesPerLayer(model: GgufModel): number {
  const heads = Math.max(1, ...ggufNumbers(model, "attention.head_count"));
  const kvHeads = Math.max(0, ...ggufNumbers(model, "attention.head_count_kv")) || heads;
  const keySize =
    ggufNumbers(model, "attention.key_length")[0] ?? ggufNumbers(model, "embedding_length")[0] / heads;
  const valueSize = ggufNumbers(model, "attention.value_length")[0] ?? keySize;
  // Latent attention's values are part of its keys.
  const isLatent = ggufNumbers(model, "attention.key_length_mla").length > 0;
  return kvHeads * (isLatent ? keySize : keySize + valueSize);
}
