// ggml's tensor types, with the numbers that a GGUF file gives them.

export interface GgufType {
  name: string;
  /** A row is a whole number of blocks. A float type's block is one value. */
  blockWeights: number;
  blockBytes: number;
}

function plain(name: string, bytes: number): GgufType {
  return { name, blockWeights: 1, blockBytes: bytes };
}

function block32(name: string, blockBytes: number): GgufType {
  return { name, blockWeights: 32, blockBytes };
}

function block256(name: string, blockBytes: number): GgufType {
  return { name, blockWeights: 256, blockBytes };
}

/** The numbers that are missing belong to types that ggml has dropped. */
export const GGUF_TYPES: Readonly<Record<number, GgufType | undefined>> = {
  0: plain("F32", 4),
  1: plain("F16", 2),
  2: block32("Q4_0", 18),
  3: block32("Q4_1", 20),
  6: block32("Q5_0", 22),
  7: block32("Q5_1", 24),
  8: block32("Q8_0", 34),
  10: block256("Q2_K", 84),
  11: block256("Q3_K", 110),
  12: block256("Q4_K", 144),
  13: block256("Q5_K", 176),
  14: block256("Q6_K", 210),
  15: block256("Q8_K", 292),
  16: block256("IQ2_XXS", 66),
  17: block256("IQ2_XS", 74),
  18: block256("IQ3_XXS", 98),
  19: block256("IQ1_S", 50),
  20: block32("IQ4_NL", 18),
  21: block256("IQ3_S", 110),
  22: block256("IQ2_S", 82),
  23: block256("IQ4_XS", 136),
  24: plain("I8", 1),
  25: plain("I16", 2),
  26: plain("I32", 4),
  27: plain("I64", 8),
  28: plain("F64", 8),
  29: block256("IQ1_M", 56),
  30: plain("BF16", 2),
  34: block256("TQ1_0", 54),
  35: block256("TQ2_0", 66),
  39: block32("MXFP4", 17),
  40: { name: "NVFP4", blockWeights: 64, blockBytes: 36 },
  41: { name: "Q1_0", blockWeights: 128, blockBytes: 18 },
};
