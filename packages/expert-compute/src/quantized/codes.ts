// The number that each code of a quantised weight stands for, before it is scaled.

export type CodeType = "int4" | "uint4" | "fp4" | "iq4" | "int5" | "uint5" | "int6" | "int8" | "e4m3";

// The biases are those of the Open Compute Project's 8-bit float formats.
const E4M3_BIAS = 7;
const E8M0_BIAS = 127;

const E2M1_MAGNITUDES = [0, 0.5, 1, 1.5, 2, 3, 4, 6];
/** The uneven steps of GGUF's IQ4_NL and IQ4_XS. */
const IQ4_VALUES = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

function tableOf(bits: number, valueOfCode: (code: number) => number): Float32Array {
  return Float32Array.from({ length: 2 ** bits }, (_, code) => valueOfCode(code));
}

/** E4M3 has a sign bit, four exponent bits and three fraction bits. It has no infinity, and all ones is NaN. */
function decodeE4m3(byte: number): number {
  if ((byte & 0x7f) === 0x7f) return Number.NaN;
  const sign = byte & 0x80 ? -1 : 1;
  const exponent = (byte >> 3) & 0xf;
  const fraction = (byte & 0x7) / 8;
  const isSubnormal = exponent === 0;
  if (isSubnormal) return sign * fraction * 2 ** (1 - E4M3_BIAS);
  return sign * (1 + fraction) * 2 ** (exponent - E4M3_BIAS);
}

/** A table for each type, indexed by the code. */
export const codeValues: Readonly<Record<CodeType, Float32Array>> = {
  int4: tableOf(4, (code) => code - 8),
  uint4: tableOf(4, (code) => code),
  fp4: tableOf(4, (code) => (code & 8 ? -1 : 1) * E2M1_MAGNITUDES[code & 7]),
  iq4: Float32Array.from(IQ4_VALUES),
  int5: tableOf(5, (code) => code - 16),
  uint5: tableOf(5, (code) => code),
  int6: tableOf(6, (code) => code - 32),
  int8: tableOf(8, (code) => (code << 24) >> 24),
  e4m3: tableOf(8, decodeE4m3),
};

/** The scales of the microscaling (MX) formats, which are powers of two. */
export const E8M0_VALUES: Float32Array = tableOf(8, (exponent) => 2 ** (exponent - E8M0_BIAS));

export function bitsOf(type: CodeType): number {
  return Math.log2(codeValues[type].length);
}
