import type { DType } from "../dtype.js";

export const REBUILD_TENSOR = "torch._utils._rebuild_tensor_v2";
export const REBUILD_PARAMETER = "torch._utils._rebuild_parameter";
export const ORDERED_DICT = "collections.OrderedDict";

export const storageNames: Readonly<Record<DType, string>> = {
  fp32: "torch.FloatStorage",
  bf16: "torch.BFloat16Storage",
  fp16: "torch.HalfStorage",
};
