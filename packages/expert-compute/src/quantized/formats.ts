// Each quantised format's layout. A safetensors checkpoint may have another group size or type of scale.
import type { QuantizedFormat } from "../weight-format.js";
import { fitsRows, type QuantizedLayout } from "./layout.js";

const LAYOUTS: Record<QuantizedFormat, Omit<QuantizedLayout, "format">> = {
  q4_0: { codeType: "int4", groupSize: 32, scaleType: "fp16", minType: "none" },
  q5_0: { codeType: "int5", groupSize: 32, scaleType: "fp16", minType: "none" },
  q5_1: { codeType: "uint5", groupSize: 32, scaleType: "fp16", minType: "fp16" },
  q8_0: { codeType: "int8", groupSize: 32, scaleType: "fp16", minType: "none" },
  q4_k: { codeType: "uint4", groupSize: 32, scaleType: "superblock", minType: "superblock" },
  q5_k: { codeType: "uint5", groupSize: 32, scaleType: "superblock", minType: "superblock" },
  q6_k: { codeType: "int6", groupSize: 16, scaleType: "superblock", minType: "none" },
  iq4_nl: { codeType: "iq4", groupSize: 32, scaleType: "fp16", minType: "none" },
  iq4_xs: { codeType: "iq4", groupSize: 32, scaleType: "superblock", minType: "none" },
  mxfp4: { codeType: "fp4", groupSize: 32, scaleType: "e8m0", minType: "none" },
  nvfp4: { codeType: "fp4", groupSize: 16, scaleType: "e4m3", minType: "none" },
  int4: { codeType: "int4", groupSize: 32, scaleType: "bf16", minType: "none" },
  gptq: { codeType: "uint4", groupSize: 128, scaleType: "fp16", minType: "zero-point" },
  awq: { codeType: "uint4", groupSize: 128, scaleType: "fp16", minType: "zero-point" },
  fp8: { codeType: "e4m3", groupSize: 128, scaleType: "fp32", minType: "none" },
};

/** The type that llama.cpp's quantiser takes for a matrix whose rows are not whole superblocks. */
const FALLBACKS: Partial<Record<QuantizedFormat, QuantizedFormat>> = {
  q4_k: "q5_0",
  q5_k: "q5_1",
  q6_k: "q8_0",
  iq4_xs: "iq4_nl",
};

export function layoutOf(format: QuantizedFormat): QuantizedLayout {
  return { format, ...LAYOUTS[format] };
}

/** The layout of a seeded matrix. It may still not fit rows of this length. */
export function seededLayout(format: QuantizedFormat, columns: number, groupSize?: number): QuantizedLayout {
  const layout = { ...layoutOf(format), groupSize: groupSize ?? LAYOUTS[format].groupSize };
  const fallback = FALLBACKS[format];
  return fallback && !fitsRows(layout, columns) ? layoutOf(fallback) : layout;
}
