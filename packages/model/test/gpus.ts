import type { GpuSheet } from "../src/index.js";

/** A GPU that reads a byte in a millisecond and computes for free, so a step's time shows what it reads. */
export const byteAMillisecond: GpuSheet = {
  name: "g",
  memoryBytes: 2 ** 34,
  bandwidthBytesPerS: 1000 / 0.85,
  flops: 1e30,
  linkBytesPerS: 1,
};
