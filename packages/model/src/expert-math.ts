// Finds out whether a model's routed experts compute the usual SwiGLU, `down(silu(gate(x)) * up(x))`.
import { isObject } from "@llmkit/core";
import { type ConfigKeys, isEnabled, showValue } from "./config-keys.js";
import type { ExpertMath } from "./shape.js";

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

export function readExpertMath(keys: ConfigKeys, modelType: string, hiddenSize: number): ExpertMath {
  return {
    expertDifference: differenceOf(keys, modelType, hiddenSize),
    routingScalesInputs: modelType === "llama4",
  };
}

function differenceOf(keys: ConfigKeys, modelType: string, hiddenSize: number): string | null {
  // gpt-oss's config says silu, but its code ignores that key.
  if (modelType === "gpt_oss") return "gpt-oss's clamped SwiGLU activation, and biases";
  const dbrxActivation = keys.section("ffn_config")?.get("ffn_act_fn");
  const activation = isObject(dbrxActivation) ? dbrxActivation.name : keys.get(ACTIVATION_KEYS);
  if (!/^(silu|swish|swiglu)$/i.test(String(activation ?? "silu"))) {
    return `the activation ${showValue(activation)}`;
  }
  const isSet = (name: string): boolean => [keys.get(name)].flat().some(isEnabled);
  const clamp = CLAMP_KEYS.find(isSet);
  const bias = BIAS_KEYS.find(isSet);
  if (clamp) return `a clamped or scaled activation (${clamp})`;
  if (bias) return `biases (${bias})`;
  const inputSize = keys.get("routed_expert_hidden_size") ?? hiddenSize;
  return inputSize === hiddenSize ? null : "a projected input (routed_expert_hidden_size)";
}
