// Sizes the weights from a checkpoint's own tensors, sorting each tensor into a part by its name.
import type { ModelShape, WeightSizes } from "../shape.js";
import type { Tensors } from "./checkpoint.js";

type Part = "routedExperts" | "layers" | "embedding" | "output" | "towers";

/** Layers for speculative decoding, which a server loads only on request, and buffers that it computes itself. */
const NOT_LOADED =
  /(^|[._])(mtp|nextn)[._]|^(talker|token2wav|code2wav)\.|rotary_emb\.|\.attn\.(masked_)?bias$/;
const TOWER = /vision|visual|(^|\.)(vit|vpm|resampler|mlp1)[._]|audio|image_|projector|patch_merge/;
const LAYER = /(?:^|\.)(?:layers|h|blocks)\.(\d+)\./;
const ROUTED_EXPERT = /\.experts\.|moe\.(in|out)put_linear\.|\.moe\.(gate|up|down)_proj\b/;
const EMBEDDING =
  /(^|\.)(embed_tokens(_per_layer)?|embed_in|embed|embeddings|tok_embeddings|word_embeddings|wte|wpe)\./;
const OUTPUT = /(^|\.)(lm_head|embed_out|output_layer|output|head)\./;
const UNQUANTISED_DTYPE = /^(BF16|F16|F32)$/;

/** Whether any weight is stored in a type other than a 16- or 32-bit float. */
export function hasQuantisedTensors(tensors: Tensors): boolean {
  return [...tensors].some(([name, { dtype }]) => !UNQUANTISED_DTYPE.test(dtype) && !NOT_LOADED.test(name));
}

/** Gives undefined where the tensors are not those of this model, or its experts have names that are not known. */
export function sizesFromHeaders(tensors: Tensors, shape: ModelShape): WeightSizes | undefined {
  const bytes: Record<Part, number> = { routedExperts: 0, layers: 0, embedding: 0, output: 0, towers: 0 };
  const fp8Bytes = { ...bytes };
  const layersSeen = new Set<number>();
  for (const [name, { byteLength, dtype }] of tensors) {
    const part = partOf(name, shape);
    if (!part) continue;
    bytes[part] += byteLength;
    if (dtype.startsWith("F8_")) fp8Bytes[part] += byteLength;
    const layer = part === "towers" ? undefined : layerOf(name);
    if (layer !== undefined) layersSeen.add(layer);
  }
  const hasExperts = bytes.routedExperts > 0;
  if (layersSeen.size < shape.layers || hasExperts !== shape.isMoe) return undefined;

  const isTied = shape.outputParams === 0;
  // Packed integers do not show their width, so the config tells their kind.
  const stated = shape.weights.source === "unknown" ? undefined : shape.weights;
  const isMostlyFp8 = (part: Part): boolean => fp8Bytes[part] > bytes[part] / 2;
  return {
    source: "headers",
    routedExpertBytes: bytes.routedExperts,
    layerBytes: bytes.layers,
    // A tied table is loaded once, whether the checkpoint holds it under one of its names or under both.
    embeddingBytes: isTied ? bytes.embedding || bytes.output : bytes.embedding,
    outputBytes: isTied ? 0 : bytes.output,
    towerBytes: bytes.towers,
    expertKind: isMostlyFp8("routedExperts") ? "8-bit" : (stated?.expertKind ?? "plain"),
    layerKind: isMostlyFp8("layers") ? "8-bit" : (stated?.layerKind ?? "plain"),
  };
}

/** The layers that have routed experts, in order. */
export function moeLayersFromHeaders(tensors: Tensors, shape: ModelShape): number[] {
  const experts = [...tensors.keys()].filter((name) => partOf(name, shape) === "routedExperts");
  const layers = new Set(experts.flatMap((name) => layerOf(name) ?? []));
  return [...layers].sort((a, b) => a - b);
}

/** Gives undefined for a tensor that a server does not load. */
function partOf(name: string, { layers }: ModelShape): Part | undefined {
  if (NOT_LOADED.test(name)) return undefined;
  if (TOWER.test(name)) return "towers";
  const layer = layerOf(name);
  if (layer === undefined) {
    if (EMBEDDING.test(name)) return "embedding";
    return OUTPUT.test(name) ? "output" : "layers";
  }
  // DeepSeek and GLM number their speculative layers after the model's own.
  if (layer >= layers) return undefined;
  return ROUTED_EXPERT.test(name) ? "routedExperts" : "layers";
}

function layerOf(name: string): number | undefined {
  const digits = LAYER.exec(name)?.[1];
  return digits === undefined ? undefined : Number(digits);
}
