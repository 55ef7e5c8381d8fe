// What a model's config says about its sizes. The rest of this package reads a config into these types, or
// computes bytes and times from them.
import type { KvDtype } from "./option-table.js";

export type ActivationDtype = Exclude<KvDtype, "fp8">;

/** Sparse attention: an indexer scores every cached entry, and a query attends to the best of them alone. */
export interface SparseAttention {
  /** The entries that a query attends to. */
  topK: number;
  indexHeads: number;
}

/** Keeps a key and a value for each KV head and token. Multi-head and multi-query attention are special cases. */
export interface GqaLayer {
  kind: "gqa";
  kvHeads: number;
  headDim: number;
  valueHeadDim: number;
  /** The most tokens that the layer attends to, or null for all of them. */
  window: { kind: "sliding" | "chunked"; tokens: number } | null;
  /** Set where the layer has more or fewer query heads than the model's `attentionHeads`. */
  queryHeads?: number;
  sparse?: SparseAttention;
  /** The size of the key that a sparse-attention indexer also keeps for each token. */
  indexHeadDim?: number;
  /** The layer reads an earlier layer's cache, and keeps none of its own. */
  sharesCache?: boolean;
  /** One matrix gives both keys and values. They are normalised apart, so both are still cached. */
  sharesProjection?: boolean;
}

/** Keeps one latent vector and one rotary key for each token, which all heads share. */
export interface MlaLayer {
  kind: "mla";
  kvLoraRank: number;
  ropeHeadDim: number;
  sparse?: SparseAttention;
  /**
   * The size of the key that a sparse-attention indexer also keeps for each token. It is 0 in a layer that is not
   * sparse, or that reuses an earlier layer's choice of tokens.
   */
  indexHeadDim: number;
}

/**
 * DeepSeek-V4's attention. All heads share one entry, which is both key and value. The layer keeps an entry for each
 * token of a short window, and one pooled entry for every `ratio` tokens of the whole sequence.
 */
export interface CompressedLayer {
  kind: "compressed";
  headDim: number;
  /** The part of `headDim` that is rotated. */
  ropeHeadDim: number;
  windowTokens: number;
  /** 0 in a layer that has the window alone. */
  ratio: number;
  sparse?: SparseAttention;
  /** The size of the key that a sparse-attention indexer also keeps for each pooled entry, or 0. */
  indexHeadDim: number;
}

/** A layer that has only a feed-forward block or experts, as many of Nemotron's do. */
export interface NoAttentionLayer {
  kind: "none";
}

/** Linear attention or Mamba-2: keeps a state whose size does not depend on the sequence's length. */
export interface LinearLayer {
  kind: "linear";
  /** Mamba's groups count as key heads, and its state size as `keyHeadDim`. */
  keyHeads: number;
  keyHeadDim: number;
  valueHeads: number;
  valueHeadDim: number;
  /** The past inputs that the short convolution keeps: its kernel size less one, or 0 without one. */
  convTokens: number;
  stateDtype: ActivationDtype;
}

export type AttentionLayer = GqaLayer | MlaLayer | CompressedLayer | LinearLayer | NoAttentionLayer;

/** How the quantised weights are stored. Checkpoints leave some, such as embeddings, in the model's dtype. */
export interface Quantization {
  /** The config's `quant_method`, such as `fp8`, `mxfp4` or `awq`. */
  method: string;
  /** Null where the method is unknown or mixes precisions. */
  bits: number | null;
  /** The weights of a row that share a scale. */
  groupSize: number | null;
  /** The rows and columns that share a scale. */
  blockSize: [number, number] | null;
  /** Includes scales and zero points. Null where the method is unknown or mixes precisions. */
  bytesPerWeight: number | null;
}

export interface Experts {
  isMoe: boolean;
  /** The routed experts in one MoE layer. */
  routedExperts: number;
  topK: number;
  expertIntermediateSize: number | null;
  moeLayers: number;
  /** The layers that have routed experts, counted from 0. */
  moeLayerIndices: number[];
  /** The weights in the matrices of every routed expert of every layer, without biases and scales. */
  routedExpertParams: number;
  /** The experts of one MoE layer that every token passes through. */
  sharedExperts: number;
  /** The width of all of a layer's shared experts together, or 0. */
  sharedIntermediateSize: number;
}

export interface RoutedExperts {
  /** The routed experts in one MoE layer. */
  routedExperts: number;
  topK: number;
  /** The size of an expert's input and output: the hidden size, or that of a projection of it. */
  inputSize: number;
  intermediateSize: number;
  /** The layers that have routed experts, counted from 0. */
  moeLayerIndices: number[];
}

/**
 * What turns the outputs of an expert's gate and up into its neurons.
 * With `g = min(gate, gateLimit)` and `u = clamp(up, -upLimit, upLimit)`:
 * - `silu`: `g * sigmoid(g) * u`
 * - `swiglu-oai`, as in gpt-oss: `g * sigmoid(alpha * g) * (u + 1)`
 * - `gelu-tanh`, as in Gemma: `gelu(gate) * up`, with the tanh approximation
 * - `situ`, as in Kimi K3: `soft(gate, gateLimit) * sigmoid(gate) * soft(up, upLimit)`, where
 *   `soft(x, limit) = limit * tanh(x / limit)`
 * - `relu2`, as in Nemotron: `max(up, 0)²`. Such an expert has no gate.
 */
export interface ExpertActivation {
  readonly kind: "silu" | "swiglu-oai" | "gelu-tanh" | "situ" | "relu2";
  readonly gateLimit?: number;
  readonly upLimit?: number;
  readonly alpha?: number;
}

/** The rows and columns of a matrix that share a scale. Infinity spans the matrix. */
export interface ScaleSpan {
  rows: number;
  columns: number;
}

/** What a config says of its routed experts' format. */
export interface ExpertQuantization {
  /** The config's `quant_method`. */
  method: string;
  /** How the method arranges its tensors, where it has several ways: `gptq_v2`, or AWQ's `gemm`. */
  variant?: string;
  /** The format of most MoE layers. It is null if they are not quantised, and undefined if it is not known. */
  format?: { bits: number; isInteger: boolean; span: ScaleSpan } | null;
  /** The spans of all the formats that the config names. */
  spans: ScaleSpan[];
}

/** A model's routed experts, whatever the rest of it looks like. */
export interface ModelExperts
  extends RoutedExperts,
    ExpertMath,
    Pick<ModelShape, "knownFamily" | "dtype" | "dtypeStated" | "warning"> {
  /** Null where the config names one that is not known here. */
  activation: ExpertActivation | null;
  /** False where the model also clamps in a way that `activation` leaves out. */
  isActivationExact: boolean;
  hasBiases: boolean;
  quantization: ExpertQuantization | null;
}

/** What a routed expert computes. */
export interface ExpertMath {
  /** How an expert differs from `down(silu(gate(x)) * up(x))` on the hidden state, in words. Null if it does not. */
  expertDifference: string | null;
  /** Whether routing weights scale the experts' inputs, as in Llama 4, and not their outputs. */
  routingScalesInputs: boolean;
}

/** The matrices outside the routed experts, without norms and biases. A width that the config lacks is guessed. */
export interface OtherParams {
  /** The input table, of which a token reads one row. */
  embeddingParams: number;
  /** The output layer, or 0 where it is the input table. */
  outputParams: number;
  /** Attention, dense layers, shared experts and routers. */
  layerParams: number;
  /** The layers that have a dense feed-forward block, experts, or both. */
  feedForwardLayers: number;
}

/**
 * How a matrix is stored, as far as that decides which tensor cores can multiply it. `weight-only` formats, such as
 * AWQ's, are widened to 16 bits first.
 */
export type MatrixKind = "plain" | "8-bit" | "nvfp4" | "mxfp4" | "weight-only";

/** The bytes of the weights that a server loads, with their scales and zero points, over all ranks. */
export interface WeightSizes {
  /** The checkpoint's safetensors headers, or arithmetic on its config. */
  source: "headers" | "config";
  routedExpertBytes: number;
  /** Attention, dense layers, shared experts and routers. */
  layerBytes: number;
  embeddingBytes: number;
  /** 0 where the output layer is the input table. */
  outputBytes: number;
  /** Vision and audio towers, which a server holds and a text step does not read. Only headers show them. */
  towerBytes: number;
  /** The kind of most of the routed experts' weights, and of most of the layers' other weights. */
  expertKind: MatrixKind;
  layerKind: MatrixKind;
}

/** Weights in a format or a layout that is not known, without headers that would give their size. */
export interface UnknownWeights {
  source: "unknown";
  reason: string;
}

/** The language model of a config: no vision or audio tower, and no layers for speculative decoding. */
export interface ModelShape extends Experts, ExpertMath, OtherParams {
  /** The config's outermost `model_type`. */
  modelType: string | null;
  /** False when the model type has no rules of its own here, so that its keys were taken in their usual sense. */
  knownFamily: boolean;
  /** The dtype of activations and unquantised weights. It is `bf16` where the config names none. */
  dtype: ActivationDtype;
  /** False where the config names no dtype. */
  dtypeStated: boolean;
  hiddenSize: number;
  layers: number;
  attentionHeads: number;
  /** One entry a layer. */
  attention: AttentionLayer[];
  vocabSize: number | null;
  /** The context length that the config states, without any stretch that `rope_scaling` adds. */
  maxContext: number | null;
  quantization: Quantization | null;
  /** The KV-cache format that the checkpoint was calibrated for, such as `fp8` or `int8`. */
  kvQuantization: string | null;
  weights: WeightSizes | UnknownWeights;
  /**
   * Set where `rough` treated layers of different kinds as if they were alike, and says why. `attention` and the
   * counts of weights are then wrong. Only a checkpoint's headers can give the weights' sizes and the MoE layers.
   */
  unreadLayers?: string;
  /** Set where `loadModel` was offline, and could not learn whether the model has a quantisation file. */
  warning?: { code: "quantization-unchecked"; severity: "inconclusive"; message: string };
}

/** The sizes that every config must give, and that the readers of attention and experts build on. */
export type CoreSizes = Pick<ModelShape, "hiddenSize" | "layers" | "attentionHeads">;
