import { ActivationDType } from "@llmkit/proto";
import type { DType } from "@llmkit/tensor";

/** Protocol v2's numbers. */
export const wireDtypes: Readonly<Record<DType, ActivationDType>> = {
  fp16: ActivationDType.ACTIVATION_DTYPE_FP16,
  bf16: ActivationDType.ACTIVATION_DTYPE_BF16,
  fp32: ActivationDType.ACTIVATION_DTYPE_FP32,
};
