import type { Sizes } from "./attention.js";
import type { Keys } from "./keys.js";
import type { AttentionLayer, Experts, OtherParams } from "./shape.js";

const DENSE_WIDTH = ["intermediate_size_mlp", "intermediate_size", "ffn_hidden_size", "ffn_dim", "n_inner"];
/** These have no gate matrix. */
const UNGATED = /^(gpt2|gptj|gpt_neox|gpt_bigcode|opt|bloom|falcon|phi|starcoder2)$/;
/** These tie their embeddings unless the config says otherwise. */
const TIED = /^(gemma|gpt2|gpt_bigcode|opt|bloom|falcon|cohere|starcoder2)/;

type Known = Sizes & Experts & { attention: AttentionLayer[] };

/** Nothing here refuses a config, since the cache and the experts do not depend on these keys. */
export function countOtherParams(keys: Keys, name: string, known: Known, outer: Keys): OtherParams {
  const { hiddenSize, layers, moeLayers, attention } = known;
  const denseWidth = sizeOf(keys, DENSE_WIDTH) ?? 4 * hiddenSize;
  const dense = (layers - moeLayers) * (UNGATED.test(name) ? 2 : 3) * hiddenSize * denseWidth;
  const besideExperts = moeLayers * hiddenSize * (3 * known.sharedIntermediateSize + known.routedExperts);
  const embeddingParams = (sizeOf(keys, "vocab_size") ?? 0) * hiddenSize;
  const isTied = keys.get("tie_word_embeddings") ?? outer.get("tie_word_embeddings") ?? TIED.test(name);
  return {
    embeddingParams,
    outputParams: isTied ? 0 : embeddingParams,
    layerParams: attention.reduce(
      (sum, layer) => sum + attentionParams(layer, keys, known),
      dense + besideExperts,
    ),
  };
}

function sizeOf(keys: Keys, names: string | string[]): number | undefined {
  const value = keys.get(names);
  return Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : undefined;
}

function attentionParams(
  layer: AttentionLayer,
  keys: Keys,
  { hiddenSize, attentionHeads: heads }: Sizes,
): number {
  if (layer.kind === "gqa")
    return hiddenSize * (heads + layer.kvHeads) * (layer.headDim + layer.valueHeadDim);
  // Queries and keys; and values, their gate and the output.
  if (layer.kind === "linear")
    return hiddenSize * (2 * layer.keyHeads * layer.keyHeadDim + 3 * layer.valueHeads * layer.valueHeadDim);

  const [plainDim, valueDim] = ["qk_nope_head_dim", "v_head_dim"].map((name) => sizeOf(keys, name) ?? 128);
  const [queryRank, queryWidth] = [sizeOf(keys, "q_lora_rank"), heads * (plainDim + layer.ropeHeadDim)];
  const query = queryRank ? queryRank * (hiddenSize + queryWidth) : hiddenSize * queryWidth;
  const latent =
    hiddenSize * (layer.kvLoraRank + layer.ropeHeadDim) + layer.kvLoraRank * heads * (plainDim + valueDim);
  return query + latent + heads * valueDim * hiddenSize;
}
