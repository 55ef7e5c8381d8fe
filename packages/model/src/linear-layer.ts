// Reads the size of the state that a linear-attention or Mamba-2 layer keeps. Each family has its own keys for it.

import type { ConfigKeys } from "./config-keys.js";
import { readDtype } from "./dtype.js";
import type { ActivationDtype, GqaLayer, LinearLayer, MlaLayer } from "./shape.js";

type Geometry = Omit<LinearLayer, "kind" | "stateDtype">;

/** A convolution with a kernel of 1 keeps no past inputs. */
const NO_CONVOLUTION = 1;
const MAMBA_KEYS = ["mamba_n_heads", "mamba_d_head", "mamba_d_state", "mamba_n_groups", "mamba_d_conv"];

export interface LinearLayerContext {
  modelType: string;
  /** Whether any layer is a linear one. */
  isUsed: boolean;
  attentionHeads: number;
  /** The model's layers of full attention, whose head size MiniMax's linear layers share. */
  fullLayer: GqaLayer | MlaLayer;
}

/** Gives undefined for a model without linear layers. */
export function readLinearLayer(keys: ConfigKeys, context: LinearLayerContext): LinearLayer | undefined {
  // Granite 4 lists these keys even when all its layers are attention.
  if (context.modelType === "granitemoehybrid") keys.markRead(...MAMBA_KEYS, "mamba_expand");
  if (!context.isUsed) return undefined;
  return { kind: "linear", ...readGeometry(keys, context), stateDtype: readStateDtype(keys) };
}

export function readStateDtype(keys: ConfigKeys): ActivationDtype {
  return readDtype(keys, ["mamba_ssm_dtype", "mamba_ssm_cache_dtype"]) ?? "fp32";
}

function readGeometry(
  keys: ConfigKeys,
  { modelType, attentionHeads, fullLayer }: LinearLayerContext,
): Geometry {
  if (modelType === "granitemoehybrid") return readMamba2(keys);
  if (modelType.startsWith("minimax") && fullLayer.kind === "gqa") {
    return squareState(attentionHeads, fullLayer.headDim, NO_CONVOLUTION);
  }
  const kimi = keys.section("linear_attn_config");
  if (kimi) {
    kimi.markRead("kda_layers", "full_attn_layers");
    keys.markRead("linear_num_heads", "linear_head_dim", "linear_conv_kernel_dim");
    return squareState(
      kimi.requiredInteger("num_heads"),
      kimi.requiredInteger("head_dim"),
      kimi.requiredInteger("short_conv_kernel_size"),
    );
  }
  const kernel = keys.requiredInteger("linear_conv_kernel_dim");
  if (modelType === "kimi_linear") {
    return squareState(
      keys.requiredInteger("linear_num_heads"),
      keys.requiredInteger("linear_head_dim"),
      kernel,
    );
  }
  return {
    keyHeads: keys.requiredInteger("linear_num_key_heads"),
    keyHeadDim: keys.requiredInteger("linear_key_head_dim"),
    valueHeads: keys.requiredInteger("linear_num_value_heads"),
    valueHeadDim: keys.requiredInteger("linear_value_head_dim"),
    convTokens: kernel - 1,
  };
}

/** Keys and values have the same heads and the same size. */
function squareState(heads: number, dim: number, kernel: number): Geometry {
  return { keyHeads: heads, keyHeadDim: dim, valueHeads: heads, valueHeadDim: dim, convTokens: kernel - 1 };
}

function readMamba2(keys: ConfigKeys): Geometry {
  return {
    keyHeads: keys.requiredInteger("mamba_n_groups"),
    keyHeadDim: keys.requiredInteger("mamba_d_state"),
    valueHeads: keys.requiredInteger("mamba_n_heads"),
    valueHeadDim: keys.requiredInteger("mamba_d_head"),
    convTokens: keys.requiredInteger("mamba_d_conv") - 1,
  };
}
