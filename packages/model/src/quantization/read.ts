// Finds a config's quantisation section, and hands it to the reader of its method.
import { isObject } from "@llmkit/core";
import { ConfigKeys } from "../config-keys.js";
import { readBitsAndBytes } from "./bitsandbytes.js";
import { readCompressedTensors } from "./compressed-tensors.js";
import { readFbgemmFp8, readFp8, readMxfp4, readMxfp8 } from "./fp8.js";
import { readAwq, readGptq } from "./gptq.js";
import { readModelOpt } from "./modelopt.js";
import { partOfName, readList } from "./patterns.js";
import { readQuark, readQuarkKvDtype } from "./quark.js";
import { type QuantizationScheme, type SchemeContext, unknownFormat, unknownSize } from "./scheme.js";

export const QUANTIZATION_KEYS: string[] = ["quantization_config", "compression_config"];
const KV_SCHEME_KEYS = ["kv_cache_scheme", "kv_cache_quant_algo"];
/** Converters keep the list of the tool that they began from, so any of these can stand beside any method. */
const EXCLUDE_LISTS = ["modules_to_not_convert", "ignored_layers", "exclude_modules", "ignore", "exclude"];
/** The lists that a method matches by a stricter rule of its own. */
const OWN_LISTS = new Map([
  ["compressed-tensors", "ignore"],
  ["quark", "exclude"],
]);

const READERS = new Map<string, (section: ConfigKeys, context: SchemeContext) => QuantizationScheme>([
  ["fp8", readFp8],
  ["fbgemm_fp8", readFbgemmFp8],
  ["mxfp8", readMxfp8],
  ["mxfp4", readMxfp4],
  ["awq", readAwq],
  ["gptq", readGptq],
  ["bitsandbytes", readBitsAndBytes],
  ["compressed-tensors", readCompressedTensors],
  ["quark", readQuark],
]);

/** `levels` are the config and the models nested in it, outermost first, as servers look at them. */
export function findSection(levels: ConfigKeys[]): ConfigKeys | undefined {
  const sections = levels.flatMap((level) => QUANTIZATION_KEYS.map((name) => level.section(name)));
  const section = sections.find((each) => each?.names().length);
  // A copy of hf_quant_config.json keeps its settings one level down.
  if (section) return section.section("quantization") ?? section;
  // MLX, ChatGLM and Ascend's tools state their formats in keys of their own.
  if (levels.some((level) => level.get("quantization"))) return new ConfigKeys({ quant_method: "mlx" });
  if (levels.some((level) => level.get("quantization_bit"))) {
    return new ConfigKeys({ quant_method: "chatglm" });
  }
  const ascend = levels
    .map((level) => level.get("quantize"))
    .find((name) => typeof name === "string" && name);
  if (ascend) return new ConfigKeys({ quant_method: `ascend ${ascend}` });
  return undefined;
}

export function methodOf(section: ConfigKeys): string {
  const named = section.text("quant_method")?.toLowerCase();
  if (named) return named;
  if (section.has("quant_algo")) return "modelopt";
  return section.get("load_in_4bit") || section.get("load_in_8bit") ? "bitsandbytes" : "unknown";
}

/** Every key and string in the section, since any of them may be the name of a module or a pattern for one. */
export function listedNames(section: ConfigKeys | undefined): string[] {
  return section ? section.names().flatMap((name) => stringsIn(section.get(name))) : [];
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (Array.isArray(value)) return value.flatMap(stringsIn);
  return isObject(value) ? Object.entries(value).flatMap(stringsIn) : [];
}

export function readScheme(section: ConfigKeys, context: SchemeContext): QuantizationScheme {
  const method = methodOf(section);
  const reader = READERS.get(method);
  // ModelOpt keeps the `quant_method` of the checkpoint that it began from, and writes a null algorithm when it
  // quantises only the KV cache.
  const isModelOpt = method.startsWith("modelopt")
    ? section.has("quant_algo")
    : reader && section.find("quant_algo");
  if (isModelOpt) {
    const scheme = readModelOpt(section, context);
    // In a mixed checkpoint, a module that one method excludes may be stored in the other's format.
    const isMixed = section.text("quant_algo")?.toUpperCase() === "MIXED_PRECISION";
    return isMixed ? scheme : withoutExcluded(scheme, section);
  }
  if (reader) return withoutExcluded(reader(section, context), section, OWN_LISTS.get(method));
  if (method === "unknown") throw unknownSize("quantization_config names no quant_method");
  throw unknownFormat("quant_method", method);
}

function withoutExcluded(
  scheme: QuantizationScheme,
  section: ConfigKeys,
  ownList?: string,
): QuantizationScheme {
  const lists = EXCLUDE_LISTS.filter((name) => name !== ownList);
  const isExcluded = partOfName(readList(section, ...lists));
  return { ...scheme, formatOf: (matrix) => (isExcluded(matrix) ? undefined : scheme.formatOf(matrix)) };
}

export function readKvQuantization(section: ConfigKeys | undefined): string | null {
  if (!section) return null;
  const scheme = methodOf(section) === "quark" ? readQuarkKvDtype(section) : section.get(KV_SCHEME_KEYS);
  if (scheme === undefined) return null;
  if (typeof scheme !== "string") {
    const format = section.section(KV_SCHEME_KEYS) as ConfigKeys;
    return `${format.text("type") === "float" ? "fp" : "int"}${format.requiredInteger("num_bits")}`;
  }
  if (/^(none)?$/i.test(scheme)) return null;
  // AutoFP8 writes how the scales were found, and takes the format for granted.
  return /^(fp8(_e\dm\d)?|static)$/i.test(scheme) ? "fp8" : scheme.toLowerCase();
}
