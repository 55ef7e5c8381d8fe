// Reads the floating-point methods that transformers and the servers read themselves.

import type { ConfigKeys } from "../config-keys.js";
import { DTYPE_BYTES } from "../dtype.js";
import {
  microscaled,
  nvfp4,
  perBlock,
  perRow,
  perTensor,
  type StorageFormat,
  withInputScale,
} from "./formats.js";
import { partOfName, readList } from "./patterns.js";
import { isInBlock, type QuantizationScheme, type SchemeContext, unknownFormat } from "./scheme.js";

const EXCLUDE_LISTS = ["modules_to_not_convert", "ignored_layers"];
/** Keys by which a checkpoint in FP8 stores its routed experts in another format. */
const EXPERT_FORMAT_KEYS = ["moe_quant_algo", "store_dtype", "expert_dtype"];

export function readFp8(section: ConfigKeys, context: SchemeContext): QuantizationScheme {
  const weights =
    perBlock(8, section, "weight_block_size", DTYPE_BYTES.fp32) ?? perTensor(8, DTYPE_BYTES.fp32);
  const format = section.get("activation_scheme") === "static" ? withInputScale(weights) : weights;
  return schemeForBlocks(section, format, context);
}

export function readFbgemmFp8(section: ConfigKeys, context: SchemeContext): QuantizationScheme {
  return schemeForBlocks(section, perRow(8, DTYPE_BYTES.fp32), context);
}

export function readMxfp8(section: ConfigKeys, context: SchemeContext): QuantizationScheme {
  return schemeForBlocks(section, microscaled(8), context);
}

/** In a model with routed experts, transformers and vLLM apply this method to them alone. */
export function readMxfp4(section: ConfigKeys, { isMoe }: SchemeContext): QuantizationScheme {
  const format = microscaled(4);
  const role = isMoe ? "expert" : "layer";
  const isExcluded = partOfName(readList(section, ...EXCLUDE_LISTS));
  return {
    formats: [format],
    formatOf: (matrix) => (matrix.role === role && !isExcluded(matrix) ? format : undefined),
  };
}

/** Applies `format` to the linear layers of the decoder's blocks, less those that the config excludes. */
function schemeForBlocks(
  section: ConfigKeys,
  format: StorageFormat,
  context: SchemeContext,
): QuantizationScheme {
  const expertFormat = readExpertFormat(section, context) ?? format;
  const isExcluded = partOfName(readList(section, ...EXCLUDE_LISTS));
  // transformers quantises an embedding table only where this list names it.
  const isConverted = partOfName(readList(section, "modules_to_convert"));
  return {
    formats: [format, expertFormat],
    formatOf(matrix) {
      const isQuantised = matrix.role === "embedding" ? isConverted(matrix) : isInBlock(matrix);
      if (!isQuantised || isExcluded(matrix)) return undefined;
      return matrix.role === "expert" ? expertFormat : format;
    },
  };
}

function readExpertFormat(section: ConfigKeys, { expertDtype }: SchemeContext): StorageFormat | undefined {
  const name = section.text(EXPERT_FORMAT_KEYS) ?? expertDtype;
  switch (name?.toLowerCase() ?? "fp8") {
    case "fp8":
      return undefined;
    case "fp4":
    case "mxfp4":
      return microscaled(4);
    case "nvfp4":
      return { ...nvfp4(), quantisesInputs: true };
    default:
      throw unknownFormat(section.find(EXPERT_FORMAT_KEYS) ?? "expert_dtype", name);
  }
}
