// Reads a config of AMD's Quark. A module's format comes from its name, or else its class, or else the global config.
import { isObject } from "@llmkit/core";
import { ConfigKeys } from "../config-keys.js";
import { perBlock, perGroup, perRow, perTensor, type StorageFormat } from "./formats.js";
import { readList, wholeGlob } from "./patterns.js";
import { isLinear, type QuantizationScheme, type SchemeContext, unknownFormat } from "./scheme.js";

/** Matches names such as `uint4` and `fp8_e4m3`. The number is the bits. */
const DTYPE = /^(u?int|fp)([468])(_e\dm\d)?$/;

export function readQuark(section: ConfigKeys, context: SchemeContext): QuantizationScheme {
  const storage = section.section("export")?.text("weight_format") ?? "real_quantized";
  if (storage !== "real_quantized") throw unknownFormat("export.weight_format", storage);

  const layers = section.section("layer_quant_config");
  const overrides = (layers?.names() ?? []).map((pattern) => ({
    pattern,
    matches: wholeGlob([pattern]),
    format: readFormat(layers?.section(pattern), context),
  }));
  const byClass = section.section("layer_type_quant_config")?.section("Linear");
  const fallback = readFormat(byClass ?? section.section("global_quant_config"), context);
  const isExcluded = wholeGlob(readList(section, "exclude"));

  return {
    formats: [fallback, ...overrides.map(({ format }) => format)].flatMap((format) => format ?? []),
    formatOf(matrix) {
      if (!isLinear(matrix) || isExcluded(matrix)) return undefined;
      const override =
        overrides.find(({ pattern }) => matrix.names.includes(pattern)) ??
        overrides.find(({ matches }) => matches(matrix));
      return override ? override.format : fallback;
    },
  };
}

/** The KV cache's dtype is that of the key and value projections' outputs. */
export function readQuarkKvDtype(section: ConfigKeys): string | undefined {
  const configs = [section.get("kv_cache_quant_config"), section.get("layer_quant_config")].filter(isObject);
  for (const [pattern, config] of configs.flatMap(Object.entries)) {
    const output: unknown = /[kv]_proj|kv_b_proj/.test(pattern) ? config?.output_tensors : undefined;
    if (isObject(output) && typeof output.dtype === "string") return output.dtype;
  }
  return undefined;
}

function readFormat(
  config: ConfigKeys | undefined,
  { modelDtypeBytes }: SchemeContext,
): StorageFormat | undefined {
  // A list is a quantisation in stages. A later stage narrows either the weights again, or their scales.
  const stages = [config?.get("weight")]
    .flat()
    .filter(isObject)
    .map((stage) => new ConfigKeys(stage, "weight."));
  const weight = stages.findLast((stage) => !stage.get("is_scale_quant"));
  const dtype = weight?.text("dtype");
  if (!weight || dtype === "bfloat16" || dtype === "float16") return undefined;
  const [, kind, digits] = DTYPE.exec(dtype ?? "") ?? [];
  if (!kind) throw unknownFormat("weight.dtype", dtype);

  const bits = Number(digits);
  const hasByteScales =
    /^e\dm\d$/.test(weight.text("scale_format") ?? "") || stages.some((stage) => stage.get("is_scale_quant"));
  const zeroPointBytes = kind === "fp" ? 0 : bits / 8;
  const scaleBytes = (hasByteScales ? 1 : modelDtypeBytes) + zeroPointBytes;
  return { ...readSpan(weight, bits, scaleBytes), isInteger: kind !== "fp" };
}

function readSpan(weight: ConfigKeys, bits: number, scaleBytes: number): StorageFormat {
  const granularity = weight.text("qscheme");
  if (granularity === "per_tensor") return perTensor(bits, scaleBytes);
  if (granularity === "per_channel") return perRow(bits, scaleBytes);
  if (granularity === "per_group") {
    return perGroup(bits, weight.requiredInteger("group_size", -1), scaleBytes);
  }
  const blocked = granularity === "per_block" && perBlock(bits, weight, "block_size", scaleBytes);
  if (blocked) return blocked;
  throw unknownFormat("weight.qscheme", granularity);
}
