// What a GGUF model's header says of its routed experts. The activation is fixed by llama.cpp's code for each
// architecture, and the sizes are those of the tensors.
import { type GgufModel, ggufNumbers } from "@llmkit/tensor";
import type { Activation } from "../../activation.js";
import { badCheckpoint, unsupportedCheckpoint } from "../checkpoint-errors.js";
import type { Layout } from "../types.js";

export const EXPERT_TENSOR = /^blk\.(?<layer>\d+)\.ffn_(?<module>\w+)_exps\.(?<part>.+)$/;

const SWIGLU_OAI: Activation = { kind: "swiglu-oai", gateLimit: 7, upLimit: 7, alpha: 1.702 };
/** These clamp the gate before SiLU. Others, such as Step, clamp after it. */
const CLAMPS_BEFORE_SILU = /^(deepseek4|maple|glm5-next|hy-v4)/;
const UNSUPPORTED: Record<string, string | undefined> = {
  llama4: "its routing weights scale its experts' inputs",
  smallthinker: "its experts have a gated ReLU",
  "nomic-bert-moe": "its experts have GELU without a gate",
};

export function architectureOf({ metadata }: GgufModel): string {
  return String(metadata.get("general.architecture"));
}

export function readGgufLayout(gguf: GgufModel): Omit<Layout, "dtype"> {
  const architecture = architectureOf(gguf);
  if (Object.hasOwn(UNSUPPORTED, architecture)) {
    throw unsupportedCheckpoint(
      `a ${architecture} model is not computed, since ${UNSUPPORTED[architecture]}`,
    );
  }
  const downs = moeLayersOf(gguf);
  if (downs.length === 0) throw unsupportedCheckpoint("the model has no routed experts");
  const [{ layer, name, shape }] = downs;
  if (shape.length !== 3 || shape.includes(0)) {
    throw badCheckpoint(`${name} has shape [${shape.join(", ")}], which is no stack of matrices`);
  }
  const [numExperts, hiddenSize, intermediateSize] = shape;
  const [statedExperts = numExperts] = ggufNumbers(gguf, "expert_count");
  if (statedExperts !== numExperts) {
    throw badCheckpoint(
      `${name} holds ${numExperts} experts, but ${architecture}.expert_count is ${statedExperts}`,
    );
  }
  const topKs = ggufNumbers(gguf, "expert_used_count");
  const topK = topKs[layer] ?? topKs[0];
  if (!Number.isInteger(topK) || topK < 1 || topK > numExperts) {
    throw badCheckpoint(
      `${architecture}.expert_used_count must be from 1 to ${numExperts}, got ${topK ?? "none"}`,
    );
  }
  return {
    hiddenSize,
    intermediateSize,
    numExperts,
    topK,
    moeLayers: downs.map((down) => down.layer),
    activation: activationOf(gguf, layer),
    hasBiases: gguf.tensors.has(`blk.${layer}.ffn_down_exps.bias`) || undefined,
  };
}

/** Each MoE layer with its stack of down projections. Layers for speculative decoding come last, and are left out. */
function moeLayersOf(gguf: GgufModel): { layer: number; name: string; shape: number[] }[] {
  const [blocks = Infinity] = ggufNumbers(gguf, "block_count");
  const [speculative = 0] = ggufNumbers(gguf, "nextn_predict_layers");
  return [...gguf.tensors.values()]
    .filter(({ name }) => EXPERT_TENSOR.test(name) && name.endsWith(".ffn_down_exps.weight"))
    .map(({ name, shape }) => ({ layer: Number(EXPERT_TENSOR.exec(name)?.groups?.layer), name, shape }))
    .filter(({ layer }) => layer < blocks - speculative)
    .sort((a, b) => a.layer - b.layer);
}

/** Gives undefined for plain SiLU. */
export function activationOf(gguf: GgufModel, layer: number): Activation | undefined {
  const architecture = architectureOf(gguf);
  if (/^(gpt-oss|minimax-m3)$/.test(architecture)) return SWIGLU_OAI;
  if (/^(gemma4|grok)/.test(architecture)) return { kind: "gelu-tanh" };
  if (architecture.startsWith("nemotron_h")) return { kind: "relu2" };
  const [situBeta] = ggufNumbers(gguf, "activation.situ_beta");
  const [situLinearBeta] = ggufNumbers(gguf, "activation.situ_linear_beta");
  if (situBeta > 0) return { kind: "situ", gateLimit: situBeta, upLimit: situLinearBeta || undefined };

  const limits = ggufNumbers(gguf, "swiglu_clamp_exp");
  const limit = limits[layer] ?? limits[0];
  if (!(limit > 0)) return undefined;
  if (CLAMPS_BEFORE_SILU.test(architecture)) return { kind: "silu", gateLimit: limit, upLimit: limit };
  throw unsupportedCheckpoint(
    `layer ${layer} of this ${architecture} model clamps after SiLU, which is not computed`,
  );
}
