import { ActivationDType } from "@llmkit/proto";
import type { DType } from "@llmkit/tensor";

/** The number that protocol v2 sends for each dtype. */
export const wireDtypes: Readonly<Record<DType, ActivationDType>> = {
  fp16: ActivationDType.ACTIVATION_DTYPE_FP16,
  bf16: ActivationDType.ACTIVATION_DTYPE_BF16,
  fp32: ActivationDType.ACTIVATION_DTYPE_FP32,
};
