import { TensorError } from "./error.js";

export const dtypes = ["fp32", "bf16", "fp16"] as const;
export type DType = (typeof dtypes)[number];

export function bytesPerElement(dtype: DType): number {
  if (!dtypes.includes(dtype)) {
    throw new TensorError("invalid-argument", `dtype must be one of ${dtypes.join(", ")}, got ${dtype}`);
  }
  return dtype === "fp32" ? 4 : 2;
}

// The conversions work on bit patterns, which keeps them exact and their loops free of floating point.

/** Rounds to nearest, ties to even. */
export function fp32BitsToBf16(bits: number): number {
  if ((bits & 0x7fffffff) > 0x7f800000) return (bits >>> 16) | 0x40;
  return (bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16;
}

/** Rounds to nearest, ties to even. */
export function fp32BitsToFp16(bits: number): number {
  const sign = (bits >>> 16) & 0x8000;
  const magnitude = bits & 0x7fffffff;
  if (magnitude > 0x7f800000) return sign | 0x7e00;
  if (magnitude >= 0x477ff000) return sign | 0x7c00; // 65520 and up round to infinity.
  if (magnitude >= 0x38800000)
    return sign | ((magnitude - 0x38000000 + 0xfff + ((magnitude >>> 13) & 1)) >>> 13);
  if (magnitude <= 0x33000000) return sign; // Half the smallest subnormal, or less.
  const shift = 126 - (magnitude >>> 23);
  const significand = (magnitude & 0x7fffff) | 0x800000;
  return sign | ((significand + (1 << (shift - 1)) - 1 + ((significand >>> shift) & 1)) >>> shift);
}

export function fp16BitsToFp32(half: number): number {
  const sign = (half & 0x8000) << 16;
  const magnitude = half & 0x7fff;
  if (magnitude >= 0x7c00) return sign | 0x7f800000 | (magnitude << 13);
  if (magnitude >= 0x400) return sign | ((magnitude << 13) + 0x38000000);
  if (magnitude === 0) return sign;
  const shift = Math.clz32(magnitude) - 21;
  return sign | ((magnitude << (13 + shift)) + ((112 - shift) << 23));
}
