// Reads a config of NVIDIA's ModelOpt. The algorithms' names are those of its `export/quant_utils.py`.

import type { ConfigKeys } from "../config-keys.js";
import { DTYPE_BYTES } from "../dtype.js";
import type { Matrix } from "../weights/matrices.js";
import { readCompressedTensors } from "./compressed-tensors.js";
import {
  asInteger,
  microscaled,
  nvfp4,
  perGroup,
  perRow,
  perTensor,
  type StorageFormat,
  withInputScale,
} from "./formats.js";
import { readFp8 } from "./fp8.js";
import { findUpwards, type Matcher, partOfName, readList, wholeGlob, withUnfused } from "./patterns.js";
import {
  isInBlock,
  isLinear,
  type QuantizationScheme,
  type SchemeContext,
  unknownFormat,
  unknownSize,
} from "./scheme.js";

/** ModelOpt's AWQ group size where the config gives none, and the side of its FP8 blocks. */
const DEFAULT_GROUP = 128;

export function readModelOpt(section: ConfigKeys, context: SchemeContext): QuantizationScheme {
  const excluded = readList(section, "exclude_modules", "ignore");
  const isExcluded = partOfName(excluded);
  if (section.text("quant_algo")?.toUpperCase() === "MIXED_PRECISION") {
    return readMixed(section, isExcluded, context);
  }
  const format = readFormat(section, section);
  // A list names every linear layer that was left alone. Exports without one left the output layer alone.
  const isCandidate = excluded.length > 0 ? isLinear : isInBlock;
  return {
    formats: format ? [format] : [],
    formatOf: (matrix) => (isCandidate(matrix) && !isExcluded(matrix) ? format : undefined),
  };
}

function readMixed(section: ConfigKeys, isExcluded: Matcher, context: SchemeContext): QuantizationScheme {
  const layers = section.section("quantized_layers");
  if (!layers?.names().length) {
    if (section.find("config_groups")) return readCompressedTensors(section, context);
    throw unknownSize(
      'quant_algo "MIXED_PRECISION" comes without the quantized_layers that give its formats',
    );
  }
  const byModule = new Map<string, StorageFormat | undefined>();
  for (const name of layers.names()) {
    const format = readFormat(layers.section(name), section);
    for (const module of withUnfused(name)) byModule.set(module, format);
  }
  const globs = [...byModule.keys()].filter((name) => name.includes("*"));
  const globMatchers = globs.map((glob) => ({ glob, matches: wholeGlob([glob]) }));
  const entryOf = (matrix: Matrix): string | undefined => {
    for (const name of matrix.names) {
      const entry = findUpwards(name, (path) => byModule.has(path));
      if (entry !== undefined) return entry;
    }
    return globMatchers.find(({ matches }) => matches(matrix))?.glob;
  };
  // Where ModelOpt began from an FP8 checkpoint, the modules that it left alone are still in FP8.
  const base = section.text("quant_method") === "fp8" ? readFp8(section, context) : undefined;

  const ownFormats = [...byModule.values()].filter((format) => format !== undefined);
  return {
    formats: [...ownFormats, ...(base?.formats ?? [])],
    includeList: "quantized_layers",
    formatOf(matrix) {
      const entry = isExcluded(matrix) ? undefined : entryOf(matrix);
      return entry === undefined ? base?.formatOf(matrix) : byModule.get(entry);
    },
  };
}

function readFormat(entry: ConfigKeys | undefined, section: ConfigKeys): StorageFormat | undefined {
  const algorithm = entry?.text("quant_algo");
  const groupSize =
    entry?.optionalInteger("group_size", 0) || section.optionalInteger("group_size", 0) || undefined;
  if (algorithm === undefined) return undefined;
  switch (algorithm.toUpperCase()) {
    case "FP8":
      return withInputScale(perTensor(8, DTYPE_BYTES.fp32));
    case "W8A16_FP8":
      return perTensor(8, DTYPE_BYTES.fp32);
    case "FP8_PER_CHANNEL_PER_TOKEN":
      return perRow(8, DTYPE_BYTES.fp32);
    case "W8A16":
    case "W8A8_SQ_PER_CHANNEL":
      return asInteger(perRow(8, DTYPE_BYTES.fp32));
    case "FP8_PB_WO":
    case "FP8_BLOCK_SCALES":
      return { bits: 8, span: { rows: DEFAULT_GROUP, columns: DEFAULT_GROUP }, scaleBytes: DTYPE_BYTES.fp32 };
    case "MXFP8":
      return microscaled(8);
    case "MXFP4":
    case "W4A16_MXFP4":
    case "W4A8_MXFP4_FP8":
    case "W4A8_MXFP4_MXFP8":
      return microscaled(4);
    case "W4A16_NVFP4":
      return nvfp4(groupSize);
    case "NVFP4":
    case "NVFP4_AWQ":
    case "W4A8_NVFP4_FP8":
      return withInputScale(nvfp4(groupSize));
    case "W4A16_AWQ":
    case "W4A8_AWQ":
      return asInteger(perGroup(4, groupSize ?? DEFAULT_GROUP, DTYPE_BYTES.fp32));
    default:
      throw unknownFormat("quant_algo", algorithm);
  }
}
