import { isObject } from "@llmkit/system";
import { Keys } from "./keys.js";
import type { ModelShape, Quantization } from "./shape.js";

type Storage = Omit<Quantization, "method">;

const UNKNOWN: Storage = { bits: null, groupSize: null, blockSize: null, bytesPerWeight: null };

/** An unknown method leaves the sizes null rather than failing, since the KV cache does not depend on them. */
export function readQuantization(section: Keys | undefined): Quantization | null {
  if (!section || section.unasked().length === 0) return null;
  // ModelOpt writes null when it quantises only the KV cache.
  if (section.has("quant_algo") && !section.find("quant_algo")) return null;
  const algorithm = section.text("quant_algo")?.toLowerCase();
  const named = section.text("quant_method")?.toLowerCase();
  const bitsAndBytes = section.get("load_in_4bit") || section.get("load_in_8bit");
  const method = named ?? (algorithm ? "modelopt" : bitsAndBytes ? "bitsandbytes" : "unknown");
  const storage = storageOf(algorithm ?? method, section);
  return storage && { method, ...storage };
}

export function readKvQuantization(section: Keys | undefined): string | null {
  const scheme = section?.get(["kv_cache_scheme", "kv_cache_quant_algo"]);
  if (!section || scheme === undefined) return null;
  if (typeof scheme === "string") return /^(none)?$/i.test(scheme) ? null : scheme.toLowerCase();
  const format = section.section(["kv_cache_scheme", "kv_cache_quant_algo"]) as Keys;
  return `${format.text("type") === "float" ? "fp" : "int"}${format.required("num_bits")}`;
}

/** Reads an `hf_quant_config.json`. */
export function parseModelOptFile(json: unknown): Pick<ModelShape, "quantization" | "kvQuantization"> {
  const file = new Keys(isObject(json) ? json : {});
  const section = file.section("quantization") ?? file;
  if (!section.has("quant_algo")) throw section.missing("quant_algo");
  return { quantization: readQuantization(section), kvQuantization: readKvQuantization(section) };
}

function storageOf(format: string, section: Keys): Storage | null {
  switch (format) {
    case "fp8":
    case "fbgemm_fp8":
      return blocked(8, section, "weight_block_size", 4);
    case "mxfp8":
      return grouped(8, 32, 1);
    case "mxfp4":
      return grouped(4, 32, 1);
    case "nvfp4":
    case "w4a16_nvfp4":
      return grouped(4, 16, 1);
    case "awq":
    case "gptq": {
      const bits = section.required(["bits", "w_bit"]);
      // A 16-bit scale and a packed zero point, which both formats store even for symmetric weights.
      return grouped(bits, section.required(["group_size", "q_group_size"], -1), 2 + bits / 8);
    }
    case "bitsandbytes":
      if (!section.flag("load_in_4bit")) return grouped(8, -1, 0);
      return grouped(4, 64, section.flag("bnb_4bit_use_double_quant") ? 1 + 4 / 256 : 4);
    case "compressed-tensors":
      return compressedTensors(section);
    default:
      return UNKNOWN;
  }
}

/** Null where only the KV cache or the activations are quantised. */
function compressedTensors(section: Keys): Storage | null {
  const groups = section.section("config_groups");
  const storages = (groups?.unasked() ?? []).flatMap(({ name, value }) => {
    // A group may be a preset's name with a list of targets.
    if (!isObject(value)) return [UNKNOWN];
    const weights = groups?.section(name)?.section("weights");
    if (!weights) return [];
    const bits = weights.required("num_bits");
    const size = weights.optional("group_size", -1) ?? -1;
    // The MX and NV formats have one-byte scales.
    const scale = weights.text("type") === "float" && (bits === 4 || size === 32) ? 1 : 2;
    const extra = scale + (weights.flag("symmetric") === false ? bits / 8 : 0);
    return [size > 0 ? grouped(bits, size, extra) : blocked(bits, weights, "block_structure", extra)];
  });
  if (storages.length === 0) return null;
  return new Set(storages.map((storage) => JSON.stringify(storage))).size === 1 ? storages[0] : UNKNOWN;
}

/** A size below 1 means a scale for each row or tensor, which is too little to count. */
function grouped(bits: number, size: number, groupBytes: number): Storage {
  if (size < 1) return { bits, groupSize: null, blockSize: null, bytesPerWeight: bits / 8 };
  return { bits, groupSize: size, blockSize: null, bytesPerWeight: bits / 8 + groupBytes / size };
}

function blocked(bits: number, keys: Keys, name: string, blockBytes: number): Storage {
  const block = keys.get(name);
  if (block === undefined) return grouped(bits, -1, 0);
  if (!Array.isArray(block) || block.length !== 2 || !block.every((n) => Number.isInteger(n) && n > 0)) {
    throw keys.invalid(name, "two whole numbers");
  }
  const [rows, columns] = block;
  const bytesPerWeight = bits / 8 + blockBytes / (rows * columns);
  return { bits, groupSize: null, blockSize: [rows, columns], bytesPerWeight };
}
