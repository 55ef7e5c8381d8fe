export interface GpuSheet {
  name: string;
  /** As the driver reports it, which is less than the size on the box where ECC takes a share. */
  memoryBytes: number;
}

const memoryMib = {
  t4: 15_360,
  a10: 23_028,
  l4: 23_034,
  l40s: 46_068,
  "a100-40gb": 40_960,
  "a100-80gb": 81_920,
  h20: 97_871,
  h100: 81_559,
  h200: 143_771,
  b200: 183_359,
  "rtx-3090": 24_576,
  "rtx-4080": 16_376,
  "rtx-4090": 24_564,
  "rtx-5090": 32_607,
  "rtx-a6000": 49_140,
  "rtx-6000-ada": 49_140,
  "rtx-pro-6000": 97_887,
};

export const gpuSheets: readonly GpuSheet[] = Object.entries(memoryMib).map(([name, mib]) => ({
  name,
  memoryBytes: mib * 2 ** 20,
}));

/** By its name in any spelling, such as `RTX 4090`, `4090` or `NVIDIA GeForce RTX 4090`. */
export function findGpuSheet(name: string): GpuSheet | undefined {
  const bare = (text: string): string => text.toLowerCase().replace(/nvidia|geforce|tesla|rtx|[^a-z\d]/g, "");
  return gpuSheets.find((sheet) => bare(sheet.name) === bare(name));
}
