// The option table imports this file, so it imports nothing.

export const backendNames = ["native", "cuda", "tfjs", "wasm"] as const;
export type BackendName = (typeof backendNames)[number];

/** The native backend's kernels, each named after the instruction set that it needs. */
export const kernelNames = [
  "avx512-vnni",
  "avx512-bf16",
  "avx512",
  "avx2",
  "neon-dot",
  "neon",
  "portable",
] as const;
export type KernelName = (typeof kernelNames)[number];
