// Reads a compressed-tensors config, as llm-compressor writes it. Matching follows its `utils/match.py`.
import type { ConfigKeys } from "../config-keys.js";
import type { Matrix } from "../weights/matrices.js";
import {
  asInteger,
  INT32_BYTES,
  MX_GROUP,
  microscaled,
  NVFP4_GROUP,
  nvfp4,
  perBlock,
  perGroup,
  perRow,
  perTensor,
  type StorageFormat,
} from "./formats.js";
import { exactOrRegex, readList } from "./patterns.js";
import { isLinear, type QuantizationScheme, type SchemeContext, unknownFormat } from "./scheme.js";

/** These packing formats keep a value in a byte, however few bits it has. */
const UNPACKED = /^(int|naive)-quantized$/;
const PACKED = /^((nvfp4-|mxfp[46]-)?pack-quantized|(float|mxfp8)-quantized|mixed-precision)$/;
/** `pack-quantized` keeps the matrix's shape as two 64-bit numbers. */
const SHAPE_BYTES = 16;
/** The presets' group size, and the side of their blocks. */
const PRESET_GROUP = 128;

export function readCompressedTensors(section: ConfigKeys, context: SchemeContext): QuantizationScheme {
  const sparsity = section.section("sparsity_config")?.text("format") ?? "dense";
  if (sparsity !== "dense") throw unknownFormat("sparsity_config.format", sparsity);

  // Where two groups name one target, the later group has it.
  const byTarget = new Map<string, StorageFormat | undefined>();
  const formats: StorageFormat[] = [];
  const groups = section.section("config_groups");
  for (const name of groups?.names() ?? []) {
    const { targets, format } = readGroup(groups as ConfigKeys, name, section.text("format"), context);
    for (const target of targets) byTarget.set(target, format);
    if (format) formats.push(format);
  }

  const regexes = [...byTarget.keys()].filter((target) => target.startsWith("re:")).sort();
  const regexMatchers = regexes.map((target) => ({ target, matches: exactOrRegex([target]) }));
  const ignored = readList(section, "ignore");
  const isIgnoredByName = exactOrRegex(ignored);
  // A whole name wins over a pattern, and a pattern over a class.
  const targetOf = (matrix: Matrix): string | undefined =>
    matrix.names.find((name) => byTarget.has(name)) ??
    regexMatchers.find(({ matches }) => matches(matrix))?.target ??
    classesOf(matrix).find((name) => byTarget.has(name));

  return {
    formats,
    includeList: byTarget.has("Linear") ? undefined : "targets",
    formatOf(matrix) {
      if (isIgnoredByName(matrix) || classesOf(matrix).some((name) => ignored.includes(name))) {
        return undefined;
      }
      const target = targetOf(matrix);
      return target === undefined ? undefined : byTarget.get(target);
    },
  };
}

/** The PyTorch and vLLM classes by which a target may name the matrix. */
function classesOf(matrix: Matrix): string[] {
  if (matrix.role === "expert") return ["RoutedExperts", "FusedMoE", "Linear"];
  return isLinear(matrix) ? ["Linear"] : ["Embedding"];
}

function readGroup(
  groups: ConfigKeys,
  name: string,
  outerPacking: string | undefined,
  context: SchemeContext,
): { targets: string[]; format?: StorageFormat } {
  // A group may be a preset's name with a list of targets.
  if (Array.isArray(groups.get(name))) {
    return { targets: readList(groups, name), format: presetFormat(name, context) };
  }
  const group = groups.section(name);
  if (!group) return { targets: [] };
  const weights = group.section("weights");
  const format = weights && readFormat(weights, group.text("format") ?? outerPacking, context);
  const quantisesInputs = group.section("input_activations") !== undefined;
  return {
    // ModelOpt leaves the key out where it means every linear layer.
    targets: group.find("targets") ? readList(group, "targets") : ["Linear"],
    format: format && { ...format, quantisesInputs },
  };
}

function readFormat(
  weights: ConfigKeys,
  packing: string | undefined,
  { modelDtypeBytes }: SchemeContext,
): StorageFormat {
  const isUnpacked = packing !== undefined && UNPACKED.test(packing);
  if (packing !== undefined && !isUnpacked && !PACKED.test(packing)) throw unknownFormat("format", packing);
  const type = weights.text("type") ?? "int";
  if (type !== "int" && type !== "float") throw unknownFormat("weights.type", type);

  const statedBits = weights.requiredInteger("num_bits");
  const groupSize = weights.optionalInteger("group_size", -1) ?? -1;
  if (type === "float" && groupSize === MX_GROUP) return microscaled(statedBits);
  if (type === "float" && statedBits === 4 && groupSize === NVFP4_GROUP) return nvfp4();

  const bits = isUnpacked ? Math.max(8, statedBits) : statedBits;
  const zeroPointBytes = weights.flag("symmetric") === false ? bits / 8 : 0;
  const scaleBytes = modelDtypeBytes + zeroPointBytes;
  const isPerTensor = weights.text("strategy") === "tensor";
  const unblocked = isPerTensor ? perTensor(bits, scaleBytes) : perGroup(bits, groupSize, scaleBytes);
  const format = perBlock(bits, weights, "block_structure", scaleBytes) ?? unblocked;
  // With activation ordering, the checkpoint stores the group of each input.
  const ordering = weights.get("actorder");
  const hasGroupIndex = ordering === true || ordering === "group" || ordering === "dynamic";
  return {
    ...format,
    isInteger: type === "int",
    columnBytes: hasGroupIndex ? INT32_BYTES : 0,
    matrixBytes: packing === "pack-quantized" ? SHAPE_BYTES : 0,
  };
}

/** The common presets of `quant_scheme.py`. */
function presetFormat(name: string, { modelDtypeBytes }: SchemeContext): StorageFormat | undefined {
  switch (name.toUpperCase()) {
    case "UNQUANTIZED":
      return undefined;
    case "W4A16":
      return asInteger(perGroup(4, PRESET_GROUP, modelDtypeBytes));
    case "W4A16_ASYM":
      return asInteger(perGroup(4, PRESET_GROUP, modelDtypeBytes + 4 / 8));
    case "W8A16":
      return asInteger(perGroup(8, PRESET_GROUP, modelDtypeBytes));
    case "W8A8":
    case "INT8":
      return asInteger(perRow(8, modelDtypeBytes));
    case "FP8_DYNAMIC":
      return perRow(8, modelDtypeBytes);
    case "FP8":
      return perTensor(8, modelDtypeBytes);
    case "FP8_BLOCK":
      return { bits: 8, span: { rows: PRESET_GROUP, columns: PRESET_GROUP }, scaleBytes: modelDtypeBytes };
    case "NVFP4":
      return { ...nvfp4(), quantisesInputs: true };
    case "NVFP4A16":
      return nvfp4();
    case "MXFP4":
    case "MXFP4A16":
      return microscaled(4);
    default:
      throw unknownFormat("the preset", name);
  }
}
