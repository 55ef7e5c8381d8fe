/** Data-sheet figures. Those of the A100, H100, H200 and B200 are for their SXM boards. */
export interface GpuSheet {
  name: string;
  /** As the driver reports it, which is less than the size on the box where ECC takes a share. */
  memoryBytes: number;
  bandwidthBytesPerS: number;
  /** Dense, on the tensor cores, in 16 bits. */
  flops: number;
  /** The same in FP8, where the GPU has it. */
  fp8Flops?: number;
  /** To another GPU, one way. */
  linkBytesPerS: number;
}

const PCIE = 25;

/** Memory in MiB, bandwidth and link in GB/s, TFLOP/s in 16 bits, and whether FP8 doubles that. */
const sheets: Record<string, [number, number, number, number, boolean]> = {
  t4: [15_360, 320, PCIE, 65, false],
  a10: [23_028, 600, PCIE, 125, false],
  l4: [23_034, 300, PCIE, 121, true],
  l40s: [46_068, 864, PCIE, 362, true],
  "a100-40gb": [40_960, 1555, 300, 312, false],
  "a100-80gb": [81_920, 2039, 300, 312, false],
  h20: [97_871, 4000, 450, 148, true],
  h100: [81_559, 3350, 450, 989, true],
  h200: [143_771, 4800, 450, 989, true],
  b200: [183_359, 7700, 900, 2250, true],
  "rtx-3090": [24_576, 936, PCIE, 71, false],
  "rtx-4080": [16_376, 717, PCIE, 97, true],
  "rtx-4090": [24_564, 1008, PCIE, 165, true],
  "rtx-5090": [32_607, 1792, PCIE, 210, true],
  "rtx-a6000": [49_140, 768, PCIE, 155, false],
  "rtx-6000-ada": [49_140, 960, PCIE, 364, true],
  "rtx-pro-6000": [97_887, 1792, PCIE, 504, true],
};

export const gpuSheets: readonly GpuSheet[] = Object.entries(sheets).map(
  ([name, [mib, bandwidth, link, teraflops, hasFp8]]) => ({
    name,
    memoryBytes: mib * 2 ** 20,
    bandwidthBytesPerS: bandwidth * 1e9,
    flops: teraflops * 1e12,
    fp8Flops: hasFp8 ? 2 * teraflops * 1e12 : undefined,
    linkBytesPerS: link * 1e9,
  }),
);

/** By its name in any spelling, such as `RTX 4090`, `4090` or `NVIDIA GeForce RTX 4090`. */
export function findGpuSheet(name: string): GpuSheet | undefined {
  const bare = (text: string): string => text.toLowerCase().replace(/nvidia|geforce|tesla|rtx|[^a-z\d]/g, "");
  return gpuSheets.find((sheet) => bare(sheet.name) === bare(name));
}
