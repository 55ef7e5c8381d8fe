// Reads GPTQ and AWQ configs. Both methods pack integers with a scale and a zero point for each group.
import { isObject } from "@llmkit/core";
import type { ConfigKeys } from "../config-keys.js";
import { DTYPE_BYTES } from "../dtype.js";
import type { Matrix } from "../weights/matrices.js";
import { INT32_BYTES, perGroup, type StorageFormat } from "./formats.js";
import { type Matcher, partOfName, pythonRegex, readList } from "./patterns.js";
import { isInBlock, type QuantizationScheme, unknownSize } from "./scheme.js";

const BITS_KEYS = ["bits", "w_bit"];
const GROUP_SIZE_KEYS = ["group_size", "q_group_size"];
const INCLUDE_LIST = "modules_in_block_to_quantize";

interface Override {
  matches: Matcher;
  /** Undefined for modules that are left out. */
  format?: StorageFormat;
}

export function readGptq(section: ConfigKeys): QuantizationScheme {
  return readPacked(section, INT32_BYTES);
}

export function readAwq(section: ConfigKeys): QuantizationScheme {
  return readPacked(section, 0);
}

function readPacked(section: ConfigKeys, groupIndexBytes: number): QuantizationScheme {
  // Servers differ in whether they read AutoRound's list beside another method, so only the headers can tell.
  if (section.section("extra_config")?.names().length) {
    throw unknownSize("AutoRound's extra_config gives some modules a format of their own");
  }
  const formatFrom = (keys?: ConfigKeys): StorageFormat => {
    const bits = keys?.optionalInteger(BITS_KEYS) ?? section.requiredInteger(BITS_KEYS);
    const groupSize =
      keys?.optionalInteger(GROUP_SIZE_KEYS, -1) ?? section.requiredInteger(GROUP_SIZE_KEYS, -1);
    // Both formats store a packed zero point even for symmetric weights.
    return {
      ...perGroup(bits, groupSize, DTYPE_BYTES.fp16 + bits / 8),
      isInteger: true,
      columnBytes: groupIndexBytes,
    };
  };
  const format = formatFrom();
  const overrides = readOverrides(section, formatFrom);
  const included = readList(section, INCLUDE_LIST);
  const isIncluded = included.length > 0 ? partOfName(included) : () => true;
  const isCandidate = (matrix: Matrix): boolean =>
    matrix.role === "output" ? section.get("lm_head") === true : isInBlock(matrix) && isIncluded(matrix);

  return {
    formats: [format, ...overrides.flatMap((override) => override.format ?? [])],
    includeList: included.length > 0 ? INCLUDE_LIST : undefined,
    formatOf(matrix) {
      if (!isCandidate(matrix)) return undefined;
      const override = overrides.find(({ matches }) => matches(matrix));
      return override ? override.format : format;
    },
  };
}

/** GPTQModel's `dynamic`: the first expression that matches decides, and one after `-:` leaves the module out. */
function readOverrides(section: ConfigKeys, formatFrom: (keys?: ConfigKeys) => StorageFormat): Override[] {
  if (!isObject(section.get("dynamic"))) return [];
  const dynamic = section.section("dynamic") as ConfigKeys;
  return dynamic.names().map((pattern) => ({
    matches: pythonRegex(pattern.replace(/^[+-]:/, "")),
    format: pattern.startsWith("-:") ? undefined : formatFrom(dynamic.section(pattern)),
  }));
}
