import { readDtype } from "./dtype.js";
import type { Keys } from "./keys.js";
import type { GqaLayer, LinearLayer, MlaLayer } from "./shape.js";

type Geometry = Omit<LinearLayer, "kind" | "stateDtype">;

const MAMBA_KEYS = ["mamba_n_heads", "mamba_d_head", "mamba_d_state", "mamba_n_groups", "mamba_d_conv"];

/** The state of the model's linear layers, if it has any. */
export function readLinearLayer(
  keys: Keys,
  name: string,
  used: boolean,
  heads: number,
  full: GqaLayer | MlaLayer,
): LinearLayer | undefined {
  // Granite 4 lists these even when all its layers are attention.
  if (name === "granitemoehybrid") keys.skip(...MAMBA_KEYS, "mamba_expand");
  if (!used) return undefined;
  const stateDtype = readDtype(keys, ["mamba_ssm_dtype", "mamba_ssm_cache_dtype"]) ?? "fp32";
  return { kind: "linear", ...geometry(keys, name, heads, full), stateDtype };
}

function geometry(keys: Keys, name: string, heads: number, full: GqaLayer | MlaLayer): Geometry {
  if (name === "granitemoehybrid") return mamba2(keys);
  if (name.startsWith("minimax") && full.kind === "gqa") return square(heads, full.headDim, 1);
  const kimi = keys.section("linear_attn_config");
  if (kimi) {
    kimi.skip("kda_layers", "full_attn_layers");
    keys.skip("linear_num_heads", "linear_head_dim", "linear_conv_kernel_dim");
    return square(
      kimi.required("num_heads"),
      kimi.required("head_dim"),
      kimi.required("short_conv_kernel_size"),
    );
  }
  const kernel = keys.required("linear_conv_kernel_dim");
  if (name === "kimi_linear") {
    return square(keys.required("linear_num_heads"), keys.required("linear_head_dim"), kernel);
  }
  return {
    keyHeads: keys.required("linear_num_key_heads"),
    keyHeadDim: keys.required("linear_key_head_dim"),
    valueHeads: keys.required("linear_num_value_heads"),
    valueHeadDim: keys.required("linear_value_head_dim"),
    convTokens: kernel - 1,
  };
}

function square(heads: number, dim: number, kernel: number): Geometry {
  return { keyHeads: heads, keyHeadDim: dim, valueHeads: heads, valueHeadDim: dim, convTokens: kernel - 1 };
}

function mamba2(keys: Keys): Geometry {
  return {
    keyHeads: keys.required("mamba_n_groups"),
    keyHeadDim: keys.required("mamba_d_state"),
    valueHeads: keys.required("mamba_n_heads"),
    valueHeadDim: keys.required("mamba_d_head"),
    convTokens: keys.required("mamba_d_conv") - 1,
  };
}
