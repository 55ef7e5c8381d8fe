import { isObject } from "@llmkit/core";
import { type Keys, show } from "./keys.js";
import { isOn } from "./screen.js";
import type { ExpertMath } from "./shape.js";

const ACTIVATION = [
  "moe_hidden_act",
  "mlp_hidden_act",
  "hidden_activation",
  "hidden_act",
  "activation_function",
];
const CLAMPS = [
  "swiglu_limit",
  "swiglu_limits",
  "swiglu_alpha",
  "expert_swiglu_limit_list",
  "mlp_gate_softcap",
  "mlp_up_softcap",
];
const BIASES = ["mlp_bias", "use_bias", "expert_mlp_bias", "add_bias_linear"];

export function readExpertMath(keys: Keys, family: string, hiddenSize: number): ExpertMath {
  return {
    expertDifference: differenceOf(keys, family, hiddenSize),
    routingScalesInputs: family === "llama4",
  };
}

function differenceOf(keys: Keys, family: string, hiddenSize: number): string | null {
  // Its config says silu, and its code does not look.
  if (family === "gpt_oss") return "gpt-oss's clamped SwiGLU activation, and biases";
  const dbrx = keys.section("ffn_config")?.get("ffn_act_fn");
  const activation = isObject(dbrx) ? dbrx.name : keys.get(ACTIVATION);
  if (!/^(silu|swish|swiglu)$/i.test(String(activation ?? "silu")))
    return `the activation ${show(activation)}`;
  const isSet = (name: string): boolean => [keys.get(name)].flat().some(isOn);
  const [clamp, bias] = [CLAMPS.find(isSet), BIASES.find(isSet)];
  if (clamp) return `a clamped or scaled activation (${clamp})`;
  if (bias) return `biases (${bias})`;
  const input = keys.get("routed_expert_hidden_size") ?? hiddenSize;
  return input === hiddenSize ? null : "a projected input (routed_expert_hidden_size)";
}
