// Finds out what a model's routed experts compute. The usual one is SwiGLU, `down(silu(gate(x)) * up(x))`.
import { isObject } from "@llmkit/core";
import { type ConfigKeys, isEnabled, showValue } from "./config-keys.js";
import { EXPERT_INPUT_KEYS } from "./experts.js";
import type { ExpertActivation, ExpertMath, ModelExperts } from "./shape.js";

const ACTIVATION_KEYS = [
  "moe_hidden_act",
  "mlp_hidden_act",
  "hidden_activation",
  "hidden_act",
  "activation_function",
];
const CLAMP_KEYS = [
  "swiglu_limit",
  "swiglu_limits",
  "swiglu_alpha",
  "expert_swiglu_limit_list",
  "mlp_gate_softcap",
  "mlp_up_softcap",
];
const BIAS_KEYS = ["mlp_bias", "use_bias", "expert_mlp_bias", "add_bias_linear"];
/** These families clamp the gate before SiLU. Others, such as Step, clamp after it. */
const CLAMPS_BEFORE_SILU = /^(deepseek_v4|glm5_next|hy_v4)/;
/** gpt-oss's code fixes both of these. */
const OAI_ALPHA = 1.702;
const OAI_LIMIT = 7;

export function readExpertMath(keys: ConfigKeys, modelType: string, hiddenSize: number): ExpertMath {
  return {
    expertDifference: differenceOf(keys, modelType, hiddenSize),
    routingScalesInputs: modelType === "llama4",
  };
}

export function readActivation(
  keys: ConfigKeys,
  modelType: string,
): Pick<ModelExperts, "activation" | "isActivationExact" | "hasBiases"> {
  const activation = activationOf(keys, modelType);
  return {
    activation,
    isActivationExact: activation?.gateLimit !== undefined || !firstEnabled(keys, CLAMP_KEYS),
    hasBiases: modelType === "gpt_oss" || firstEnabled(keys, BIAS_KEYS) !== undefined,
  };
}

function activationOf(keys: ConfigKeys, modelType: string): ExpertActivation | null {
  const name = String(activationName(keys, modelType)).toLowerCase();
  const limit = positiveNumber(keys, "swiglu_limit");
  if (isSilu(name)) {
    const isClamped = limit !== undefined && CLAMPS_BEFORE_SILU.test(modelType);
    return isClamped ? { kind: "silu", gateLimit: limit, upLimit: limit } : { kind: "silu" };
  }
  switch (name) {
    case "swigluoai": {
      const alpha = positiveNumber(keys, "swiglu_alpha") ?? OAI_ALPHA;
      return { kind: "swiglu-oai", gateLimit: limit ?? OAI_LIMIT, upLimit: limit ?? OAI_LIMIT, alpha };
    }
    case "gelu_pytorch_tanh":
    case "gelu_new":
      return { kind: "gelu-tanh" };
    case "situ": {
      const gateLimit = positiveNumber(keys, "activation_situ_beta") ?? 1;
      return { kind: "situ", gateLimit, upLimit: positiveNumber(keys, "activation_situ_linear_beta") };
    }
    case "relu2":
      // Other families square a gate and multiply it by an up projection.
      return modelType.startsWith("nemotron") ? { kind: "relu2" } : null;
    default:
      return null;
  }
}

function differenceOf(keys: ConfigKeys, modelType: string, hiddenSize: number): string | null {
  if (modelType === "gpt_oss") return "gpt-oss's clamped SwiGLU activation, and biases";
  const activation = activationName(keys, modelType);
  if (!isSilu(activation)) return `the activation ${showValue(activation)}`;
  const clamp = firstEnabled(keys, CLAMP_KEYS);
  const bias = firstEnabled(keys, BIAS_KEYS);
  if (clamp) return `a clamped or scaled activation (${clamp})`;
  if (bias) return `biases (${bias})`;
  const inputSize = keys.get(EXPERT_INPUT_KEYS) ?? hiddenSize;
  return inputSize === hiddenSize ? null : `a projected input (${keys.find(EXPERT_INPUT_KEYS)})`;
}

function activationName(keys: ConfigKeys, modelType: string): unknown {
  // The configs of these families may say silu, but their code ignores that key.
  if (/^(gpt_oss|minimax_m3)/.test(modelType)) return "swigluoai";
  const dbrxActivation = keys.section("ffn_config")?.get("ffn_act_fn");
  return (isObject(dbrxActivation) ? dbrxActivation.name : keys.get(ACTIVATION_KEYS)) ?? "silu";
}

function isSilu(name: unknown): boolean {
  return /^(silu|swish|swiglu)$/i.test(String(name));
}

function firstEnabled(keys: ConfigKeys, names: string[]): string | undefined {
  return names.find((name) => [keys.get(name)].flat().some(isEnabled));
}

function positiveNumber(keys: ConfigKeys, name: string): number | undefined {
  const value = keys.get(name);
  return typeof value === "number" && value > 0 ? value : undefined;
}
