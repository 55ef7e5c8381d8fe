import { TensorError } from "./error.js";

export const dtypes = ["fp32", "bf16", "fp16"] as const;
export type DType = (typeof dtypes)[number];

export function bytesPerElement(dtype: DType): number {
  switch (dtype) {
    case "fp32":
      return 4;
    case "bf16":
    case "fp16":
      return 2;
    default:
      return unknownDtype(dtype);
  }
}

/** Ends a switch over the dtypes. A new dtype does not compile without its case, and any other value is refused. */
export function unknownDtype(dtype: never): never {
  throw new TensorError("invalid-argument", `dtype must be one of ${dtypes.join(", ")}, got ${dtype}`);
}
