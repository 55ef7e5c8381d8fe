import { BYTES } from "../dtype.js";
import type { Keys } from "../keys.js";
import { type Format, perGroup, perRow } from "./formats.js";
import { partOfName, readList } from "./patterns.js";
import { isInBlock, isLinear, type Scheme, unknownSize } from "./scheme.js";

const SKIP_LIST = "llm_int8_skip_modules";
const BLOCK = 64;
/** Double quantisation keeps each scale in a byte, with an fp32 scale for this many of them. */
const NESTED_BLOCK = 256;
const CODEBOOK_BYTES = 16 * BYTES.fp32;
const NESTED_CODEBOOK_BYTES = 256 * BYTES.fp32;

export function readBitsAndBytes(section: Keys): Scheme {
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

function readFormat(section: Keys): Format {
  if (!section.get("load_in_4bit") && !section.get("_load_in_4bit")) return perRow(8, BYTES.fp32);
  if (!section.flag("bnb_4bit_use_double_quant")) {
    return { ...perGroup(4, BLOCK, BYTES.fp32), matrixBytes: CODEBOOK_BYTES };
  }
  return {
    ...perGroup(4, BLOCK, 1 + BYTES.fp32 / NESTED_BLOCK),
    matrixBytes: CODEBOOK_BYTES + NESTED_CODEBOOK_BYTES,
  };
}
