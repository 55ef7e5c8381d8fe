// A quantised matrix made from a seed. Its codes and scales are drawn directly, since a pass costs the same whatever
// they are. Each scale has so few bits that every type of scale holds it exactly.
import { fillRandomWords } from "@llmkit/core";
import { type CodeType, codeValues } from "./codes.js";
import { allocateRows, type QuantizedLayout, type QuantizedMatrix, type QuantizedRows } from "./layout.js";

/** A superblock's groups have whole scales from half of this up to one and a half. */
const MEAN_GROUP_SCALE = 32;
/** Below this power of two, an fp16 cannot hold three fraction bits. */
const MIN_SCALE = 2 ** -21;
const EACH_BYTE = 0x01010101;
/** With its lowest exponent bit clear, an E4M3 is never NaN. */
const E4M3_MASK = 0xf7;

/** `keyOfRow` gives each row's random stream. The weights have a standard deviation of about `deviation`. */
export function seededMatrix(
  layout: QuantizedLayout,
  columns: number,
  deviation: number,
  keyOfRow: (row: number) => number,
): QuantizedMatrix {
  const { codeType, groupSize, scaleType } = layout;
  const groups = Math.ceil(columns / groupSize);
  const groupScale = scaleType === "superblock" ? MEAN_GROUP_SCALE : 1;
  const wanted = deviation / deviationOf(codeType) / groupScale;
  const powerOfTwo = Math.max(MIN_SCALE, 2 ** Math.floor(Math.log2(wanted)));
  // An E4M3 cannot hold so small a scale, so the matrix's factor does.
  const factor = scaleType === "e4m3" ? powerOfTwo : 1;

  // A row's stream gives four codes a word, and then a word for each group.
  const codeWords = Math.ceil(columns / 4);
  const words = new Uint32Array(codeWords + groups);
  const rowCodes = new Uint8Array(words.buffer, 0, columns);
  const groupWords = words.subarray(codeWords);
  const mask = maskOf(codeType) * EACH_BYTE;
  return {
    layout,
    factor,
    readRows(firstRow, count) {
      const rows = allocateRows(layout, count, columns);
      for (let row = 0; row < count; row++) {
        fillRandomWords(words, keyOfRow(firstRow + row));
        for (let i = 0; i < codeWords; i++) words[i] &= mask;
        rows.codes.set(rowCodes, row * columns);
        fillScales(layout, rows, row * groups, groupWords, powerOfTwo / factor);
      }
      return rows;
    },
  };
}

function maskOf(type: CodeType): number {
  return type === "e4m3" ? E4M3_MASK : codeValues[type].length - 1;
}

function deviationOf(type: CodeType): number {
  const values = codeValues[type].filter((_, code) => (code & maskOf(type)) === code);
  const mean = values.reduce((total, value) => total + value) / values.length;
  return Math.sqrt(values.reduce((total, value) => total + (value - mean) ** 2, 0) / values.length);
}

/** Draws one row's scales, and minimums that centre its weights on zero. */
function fillScales(
  { codeType, scaleType, minType }: QuantizedLayout,
  { scales, mins, superScales, superMins }: QuantizedRows,
  firstGroup: number,
  groupWords: Uint32Array,
  powerOfTwo: number,
): void {
  const middleCode = codeValues[codeType].length / 2;
  const groupsPerSuperblock = superScales ? scales.length / superScales.length : 0;
  for (let index = 0; index < groupWords.length; index++) {
    const group = firstGroup + index;
    const word = groupWords[index];
    const coin = word >>> 31;
    const scale = powerOfTwo * (scaleType === "e8m0" ? 1 + coin : 1 + (word & 7) / 8);
    scales[group] = superScales ? MEAN_GROUP_SCALE / 2 + ((word >>> 8) % MEAN_GROUP_SCALE) : scale;
    if (superScales && group % groupsPerSuperblock === 0) {
      superScales[group / groupsPerSuperblock] = scale;
      if (superMins) superMins[group / groupsPerSuperblock] = scale * middleCode;
    }
    if (!mins) continue;
    if (minType === "superblock") mins[group] = scales[group] - 1 - coin;
    else mins[group] = (middleCode - coin) * (minType === "zero-point" ? 1 : scale);
  }
}
