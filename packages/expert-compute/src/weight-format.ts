// The names of the formats that an expert's matrices can be stored in. The option table imports this file, so it
// imports nothing.

export const floatFormats = ["fp32", "bf16", "fp16"] as const;

/** GGUF's block types, and then the formats of safetensors checkpoints. MXFP4 is both. */
export const quantizedFormats = [
  "q4_0",
  "q5_0",
  "q5_1",
  "q8_0",
  "q4_k",
  "q5_k",
  "q6_k",
  "iq4_nl",
  "iq4_xs",
  "mxfp4",
  "nvfp4",
  "int4",
  "gptq",
  "awq",
  "fp8",
] as const;

export const weightFormats = [...floatFormats, ...quantizedFormats] as const;

export type QuantizedFormat = (typeof quantizedFormats)[number];
export type WeightFormat = (typeof weightFormats)[number];

/** Joins the formats of a checkpoint that mixes them, as in `q4_k+q6_k`. */
const MIX_SEPARATOR = "+";

export function isQuantized(format: string): format is QuantizedFormat {
  return (quantizedFormats as readonly string[]).includes(format);
}

/** One name for some formats, which does not depend on their order. */
export function nameOfMix(names: readonly string[]): string {
  const present = names.flatMap(formatsInMix);
  return weightFormats.filter((format) => present.includes(format)).join(MIX_SEPARATOR);
}

export function formatsInMix(name: string): string[] {
  return name.split(MIX_SEPARATOR);
}
