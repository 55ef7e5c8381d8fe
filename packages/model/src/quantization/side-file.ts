// Older checkpoints describe their quantisation only in a file beside config.json.
import { isObject } from "@llmkit/core";
import { ConfigKeys, type JsonObject, showValue } from "../config-keys.js";
import { ModelError } from "../error.js";
import { levelsOf } from "../parse.js";
import { findSection, methodOf } from "./read.js";

/** The files that vLLM looks for, each with the method that it implies where it names none. */
export const SIDE_FILES: Record<string, string> = {
  "hf_quant_config.json": "modelopt",
  "quantize_config.json": "gptq",
  "quant_config.json": "awq",
  "quantization_config.json": "unknown",
};

/** Servers prefer the config's own section, unless it only says that ModelOpt was used. */
export function needsSideFile(config: JsonObject): boolean {
  const section = findSection(levelsOf(config));
  if (!section) return true;
  if (!methodOf(section).startsWith("modelopt")) return false;
  const isMixed = section.get("quant_algo") === "MIXED_PRECISION";
  return isMixed ? !section.find("quantized_layers") : !section.has("quant_algo");
}

/** The config as it would be with the side file's content as its own section. */
export function withSideFile(config: JsonObject, file: string, content: unknown): JsonObject {
  if (!isObject(content)) {
    throw new ModelError("invalid-config", `the file must hold a JSON object, got ${showValue(content)}`);
  }
  const section = isObject(content.quantization) ? content.quantization : content;
  const method = SIDE_FILES[file];
  if (method === "modelopt" && section.quant_algo === undefined) {
    throw new ConfigKeys(section).missing("quant_algo");
  }
  return { ...config, quantization_config: { quant_method: method, ...section } };
}
