// Reads a bitsandbytes config: 8 bits with a scale for each row, or 4 bits with a scale for each block.

import type { ConfigKeys } from "../config-keys.js";
import { DTYPE_BYTES } from "../dtype.js";
import { perGroup, perRow, type StorageFormat } from "./formats.js";
import { partOfName, readList } from "./patterns.js";
import { isInBlock, isLinear, type QuantizationScheme, unknownSize } from "./scheme.js";

const SKIP_LIST = "llm_int8_skip_modules";
/** The 4-bit weights that share a scale. */
const BLOCK = 64;
/** Double quantisation keeps each scale in a byte, with an fp32 scale for this many of them. */
const NESTED_BLOCK = 256;
// Each matrix stores the table of the values that its 4-bit codes, and its 8-bit scales, stand for.
const CODEBOOK_BYTES = 16 * DTYPE_BYTES.fp32;
const NESTED_CODEBOOK_BYTES = 256 * DTYPE_BYTES.fp32;

export function readBitsAndBytes(section: ConfigKeys): QuantizationScheme {
  const format = readFormat(section);
  const isSkipped = partOfName(readList(section, SKIP_LIST));
  // A list replaces transformers' default, which is to skip the output layer.
  const isCandidate = section.find(SKIP_LIST) ? isLinear : isInBlock;
  return {
    formats: [format],
    formatOf(matrix) {
      if (!isCandidate(matrix) || isSkipped(matrix)) return undefined;
      if (!matrix.isStacked) return format;
      // transformers leaves such experts as they are, and some publishers split them in order to quantise them.
      throw unknownSize(
        "a bitsandbytes config does not say whether this model's stacked experts are quantised",
      );
    },
  };
}

function readFormat(section: ConfigKeys): StorageFormat {
  if (!section.get("load_in_4bit") && !section.get("_load_in_4bit")) return perRow(8, DTYPE_BYTES.fp32);
  if (!section.flag("bnb_4bit_use_double_quant")) {
    return { ...perGroup(4, BLOCK, DTYPE_BYTES.fp32), matrixBytes: CODEBOOK_BYTES };
  }
  return {
    ...perGroup(4, BLOCK, 1 + DTYPE_BYTES.fp32 / NESTED_BLOCK),
    matrixBytes: CODEBOOK_BYTES + NESTED_CODEBOOK_BYTES,
  };
}
