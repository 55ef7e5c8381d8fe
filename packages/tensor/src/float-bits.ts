// Conversions between the bit patterns of fp32, bf16 and fp16. Integer arithmetic keeps them exact.
//
//   fp32: a sign, 8 exponent bits with bias 127, 23 fraction bits
//   bf16: the upper half of an fp32
//   fp16: a sign, 5 exponent bits with bias 15, 10 fraction bits
//
// Narrowing rounds to nearest, ties to even: it adds just under half of the last bit that it keeps, and one more if
// that bit is odd, and then drops the rest.
//
// These run once for each element. Their constants are local, because the bundler makes a module's constants into
// variables, which V8 would have to load on each use.

export function fp32BitsToBf16(bits: number): number {
  const FP32_INFINITY = 0x7f800000;
  const QUIET_NAN_BIT = 0x40;

  const magnitude = bits & 0x7fffffff;
  if (magnitude > FP32_INFINITY) return (bits >>> 16) | QUIET_NAN_BIT;
  const lastKeptBit = (bits >>> 16) & 1;
  return (bits + 0x7fff + lastKeptBit) >>> 16;
}

export function bf16BitsToFp32(half: number): number {
  return half << 16;
}

export function fp32BitsToFp16(bits: number): number {
  const FP16_INFINITY = 0x7c00;
  const FP16_QUIET_NAN = 0x7e00;
  const DROPPED_BITS = 13;
  const BIAS_DIFFERENCE = (127 - 15) << 23;
  // These are the fp32 bits of infinity, of 65520, of 2^-14 and of 2^-25.
  const FP32_INFINITY = 0x7f800000;
  const ROUNDS_TO_INFINITY = 0x477ff000;
  const MIN_NORMAL = 0x38800000;
  const ROUNDS_TO_ZERO = 0x33000000;

  const sign = (bits >>> 16) & 0x8000;
  const magnitude = bits & 0x7fffffff;
  if (magnitude > FP32_INFINITY) return sign | FP16_QUIET_NAN;
  if (magnitude >= ROUNDS_TO_INFINITY) return sign | FP16_INFINITY;
  if (magnitude >= MIN_NORMAL) {
    const lastKeptBit = (magnitude >>> DROPPED_BITS) & 1;
    return sign | ((magnitude - BIAS_DIFFERENCE + 0xfff + lastKeptBit) >>> DROPPED_BITS);
  }
  if (magnitude <= ROUNDS_TO_ZERO) return sign;

  // A subnormal fp16 counts units of 2^-24, so the smaller the exponent, the more bits are dropped.
  const exponent = magnitude >>> 23;
  const shift = 126 - exponent;
  const significand = (magnitude & 0x7fffff) | 0x800000;
  const lastKeptBit = (significand >>> shift) & 1;
  return sign | ((significand + (1 << (shift - 1)) - 1 + lastKeptBit) >>> shift);
}

export function fp16BitsToFp32(half: number): number {
  const FP16_INFINITY = 0x7c00;
  const FP16_MIN_NORMAL = 0x400;
  const FP32_INFINITY = 0x7f800000;
  const ADDED_BITS = 13;
  const BIAS_DIFFERENCE = 127 - 15;

  const sign = (half & 0x8000) << 16;
  const magnitude = half & 0x7fff;
  if (magnitude >= FP16_INFINITY) return sign | FP32_INFINITY | (magnitude << ADDED_BITS);
  if (magnitude >= FP16_MIN_NORMAL) return sign | ((magnitude << ADDED_BITS) + (BIAS_DIFFERENCE << 23));
  if (magnitude === 0) return sign;

  // A subnormal is shifted until its leading bit is bit 10, which has 21 zeros above it, and its exponent is lowered.
  const shift = Math.clz32(magnitude) - 21;
  return sign | ((magnitude << (ADDED_BITS + shift)) + ((BIAS_DIFFERENCE - shift) << 23));
}
