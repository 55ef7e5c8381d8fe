// Unpacks ggml's block types into codes and scales. Each block type is described by its fields, in order.
// `d` is an fp16 scale, and `dmin` or `m` an fp16 for the minimums.
import { toFloat32 } from "@llmkit/tensor";
import { E8M0_VALUES } from "../../quantized/codes.js";
import type { QuantizedRows } from "../../quantized/layout.js";
import type { QuantizedFormat } from "../../weight-format.js";

/** Unpacks the bytes of the `index`-th block of some rows. */
type Unpack = (block: Uint8Array, into: Required<QuantizedRows>, index: number) => void;

export interface BlockType {
  format: QuantizedFormat;
  weights: number;
  bytes: number;
  unpack: Unpack;
}

export const BLOCK_TYPES: Readonly<Record<string, BlockType | undefined>> = {
  Q4_0: { format: "q4_0", weights: 32, bytes: 18, unpack: unpackQ4 },
  IQ4_NL: { format: "iq4_nl", weights: 32, bytes: 18, unpack: unpackQ4 },
  MXFP4: { format: "mxfp4", weights: 32, bytes: 17, unpack: unpackMxfp4 },
  Q5_0: { format: "q5_0", weights: 32, bytes: 22, unpack: unpackQ5_0 },
  Q5_1: { format: "q5_1", weights: 32, bytes: 24, unpack: unpackQ5_1 },
  Q8_0: { format: "q8_0", weights: 32, bytes: 34, unpack: unpackQ8_0 },
  Q4_K: { format: "q4_k", weights: 256, bytes: 144, unpack: unpackQ4K },
  Q5_K: { format: "q5_k", weights: 256, bytes: 176, unpack: unpackQ5K },
  Q6_K: { format: "q6_k", weights: 256, bytes: 210, unpack: unpackQ6K },
  IQ4_XS: { format: "iq4_xs", weights: 256, bytes: 136, unpack: unpackIq4Xs },
};

let fp16Values: Float32Array | undefined;

function fp16At(block: Uint8Array, at: number): number {
  if (!fp16Values) {
    const patterns = Uint16Array.from({ length: 2 ** 16 }, (_, bits) => bits);
    fp16Values = toFloat32({
      dtype: "fp16",
      shape: [patterns.length],
      data: new Uint8Array(patterns.buffer),
    });
  }
  return fp16Values[block[at] | (block[at + 1] << 8)];
}

/** `count` bytes hold `count` codes in their low halves, and the next `count` codes in their high halves. */
function splitHalves(block: Uint8Array, at: number, count: number, codes: Uint8Array, first: number): void {
  for (let i = 0; i < count; i++) {
    codes[first + i] = block[at + i] & 0xf;
    codes[first + count + i] = block[at + i] >> 4;
  }
}

/** d, qs[16] */
function unpackQ4(block: Uint8Array, { codes, scales }: QuantizedRows, index: number): void {
  scales[index] = fp16At(block, 0);
  splitHalves(block, 2, 16, codes, 32 * index);
}

/** An E8M0 scale, qs[16] */
function unpackMxfp4(block: Uint8Array, { codes, scales }: QuantizedRows, index: number): void {
  scales[index] = E8M0_VALUES[block[0]];
  splitHalves(block, 1, 16, codes, 32 * index);
}

/** d, qh[4], qs[16] */
function unpackQ5_0(block: Uint8Array, { codes, scales }: QuantizedRows, index: number): void {
  scales[index] = fp16At(block, 0);
  unpackFiveBits(block, 2, codes, 32 * index);
}

/** d, m, qh[4], qs[16]. `m` is added, where a minimum is subtracted. */
function unpackQ5_1(
  block: Uint8Array,
  { codes, scales, mins }: Required<QuantizedRows>,
  index: number,
): void {
  scales[index] = fp16At(block, 0);
  mins[index] = -fp16At(block, 2);
  unpackFiveBits(block, 4, codes, 32 * index);
}

/** qh[4], qs[16]. Bit j of `qh` is the fifth bit of weight j. */
function unpackFiveBits(block: Uint8Array, at: number, codes: Uint8Array, first: number): void {
  splitHalves(block, at + 4, 16, codes, first);
  for (let j = 0; j < 32; j++) codes[first + j] |= ((block[at + (j >> 3)] >> (j & 7)) & 1) << 4;
}

/** d, int8[32] */
function unpackQ8_0(block: Uint8Array, { codes, scales }: QuantizedRows, index: number): void {
  scales[index] = fp16At(block, 0);
  for (let j = 0; j < 32; j++) codes[32 * index + j] = block[2 + j];
}

/** d, dmin, scales[12], qs[128] */
function unpackQ4K(block: Uint8Array, into: Required<QuantizedRows>, index: number): void {
  unpackKScales(block, into, index);
  for (let pair = 0; pair < 4; pair++)
    splitHalves(block, 16 + 32 * pair, 32, into.codes, 256 * index + 64 * pair);
}

/** d, dmin, scales[12], qh[32], qs[128]. Bit g of `qh[j]` is the fifth bit of weight j in group g. */
function unpackQ5K(block: Uint8Array, into: Required<QuantizedRows>, index: number): void {
  const { codes } = into;
  const first = 256 * index;
  unpackKScales(block, into, index);
  for (let pair = 0; pair < 4; pair++) splitHalves(block, 48 + 32 * pair, 32, codes, first + 64 * pair);
  for (let j = 0; j < 256; j++) codes[first + j] |= ((block[16 + (j & 31)] >> (j >> 5)) & 1) << 4;
}

/**
 * d, dmin, scales[12], which hold a 6-bit scale and minimum for each of eight groups. The first four groups have a
 * byte for each. The other four share the last four bytes, and keep their top two bits in the first eight.
 */
function unpackKScales(block: Uint8Array, into: Required<QuantizedRows>, index: number): void {
  const { scales, mins, superScales, superMins } = into;
  superScales[index] = fp16At(block, 0);
  superMins[index] = fp16At(block, 2);
  for (let group = 0; group < 4; group++) {
    const scaleByte = block[4 + group];
    const minByte = block[8 + group];
    const sharedByte = block[12 + group];
    scales[8 * index + group] = scaleByte & 63;
    mins[8 * index + group] = minByte & 63;
    scales[8 * index + 4 + group] = (sharedByte & 0xf) | ((scaleByte >> 6) << 4);
    mins[8 * index + 4 + group] = (sharedByte >> 4) | ((minByte >> 6) << 4);
  }
}

/** ql[128], qh[64], int8 scales[16], d. In each half, `qh[j]` has the top two bits of weights j, j + 32 and so on. */
function unpackQ6K(
  block: Uint8Array,
  { codes, scales, superScales }: Required<QuantizedRows>,
  index: number,
): void {
  for (let half = 0; half < 2; half++) {
    const first = 256 * index + 128 * half;
    splitHalves(block, 64 * half, 64, codes, first);
    for (let j = 0; j < 128; j++) {
      const topBits = (block[128 + 32 * half + (j & 31)] >> (2 * (j >> 5))) & 3;
      codes[first + j] |= topBits << 4;
    }
  }
  for (let group = 0; group < 16; group++) scales[16 * index + group] = (block[192 + group] << 24) >> 24;
  superScales[index] = fp16At(block, 208);
}

/** d, high[2], low[4], qs[128]. Group g's scale is nibble g of `low` under bit pair g of `high`, less 32. */
function unpackIq4Xs(
  block: Uint8Array,
  { codes, scales, superScales }: Required<QuantizedRows>,
  index: number,
): void {
  superScales[index] = fp16At(block, 0);
  for (let group = 0; group < 8; group++) {
    const high = (block[2 + (group >> 2)] >> (2 * (group & 3))) & 3;
    const low = (block[4 + (group >> 1)] >> (4 * (group & 1))) & 0xf;
    scales[8 * index + group] = ((high << 4) | low) - 32;
    splitHalves(block, 8 + 16 * group, 16, codes, 256 * index + 32 * group);
  }
}
