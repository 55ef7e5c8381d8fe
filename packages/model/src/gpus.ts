// What NVIDIA's GPUs can do at their peak, for estimates that need no GPU.
import { MIB } from "@llmkit/core";

/** A GPU's peak figures. Those of the A100, H100, H200 and B200 are for their SXM boards. */
export interface GpuSheet {
  name: string;
  /** The memory that the driver reports. It is less than the advertised size where ECC takes a share. */
  memoryBytes: number;
  /** The bandwidth of the GPU's memory. */
  bandwidthBytesPerS: number;
  /** FLOP/s on the tensor cores, in 16 bits and without sparsity. */
  flops: number;
  /** The same in FP8, where the GPU has FP8. */
  fp8Flops?: number;
  /** The bandwidth to another GPU, in one direction. */
  linkBytesPerS: number;
}

/** The figures of a `GpuSheet`, in the units of NVIDIA's data sheets and of nvidia-smi. */
interface DataSheet {
  name: string;
  memoryMib: number;
  bandwidthGbPerS: number;
  linkGbPerS: number;
  teraflops: number;
  /** A GPU that has FP8 computes in it at twice its 16-bit rate. */
  hasFp8: boolean;
}

// The data sheets give NVLink's bandwidth for both directions together, and these are half of that.
const NVLINK_3_GB_PER_S = 300;
const NVLINK_4_GB_PER_S = 450;
const NVLINK_5_GB_PER_S = 900;
/** About what 16 lanes of PCIe 4.0 carry in practice. It stands for every GPU that is not on NVLink. */
const PCIE_GB_PER_S = 25;

const dataSheets: DataSheet[] = [
  // NVIDIA T4
  {
    name: "t4",
    memoryMib: 15_360,
    bandwidthGbPerS: 320,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 65,
    hasFp8: false,
  },
  // NVIDIA A10
  {
    name: "a10",
    memoryMib: 23_028,
    bandwidthGbPerS: 600,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 125,
    hasFp8: false,
  },
  // NVIDIA L4
  {
    name: "l4",
    memoryMib: 23_034,
    bandwidthGbPerS: 300,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 121,
    hasFp8: true,
  },
  // NVIDIA L40S
  {
    name: "l40s",
    memoryMib: 46_068,
    bandwidthGbPerS: 864,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 362,
    hasFp8: true,
  },
  // NVIDIA A100 40GB SXM
  {
    name: "a100-40gb",
    memoryMib: 40_960,
    bandwidthGbPerS: 1555,
    linkGbPerS: NVLINK_3_GB_PER_S,
    teraflops: 312,
    hasFp8: false,
  },
  // NVIDIA A100 80GB SXM
  {
    name: "a100-80gb",
    memoryMib: 81_920,
    bandwidthGbPerS: 2039,
    linkGbPerS: NVLINK_3_GB_PER_S,
    teraflops: 312,
    hasFp8: false,
  },
  // NVIDIA H20
  {
    name: "h20",
    memoryMib: 97_871,
    bandwidthGbPerS: 4000,
    linkGbPerS: NVLINK_4_GB_PER_S,
    teraflops: 148,
    hasFp8: true,
  },
  // NVIDIA H100 SXM
  {
    name: "h100",
    memoryMib: 81_559,
    bandwidthGbPerS: 3350,
    linkGbPerS: NVLINK_4_GB_PER_S,
    teraflops: 989,
    hasFp8: true,
  },
  // NVIDIA H200 SXM
  {
    name: "h200",
    memoryMib: 143_771,
    bandwidthGbPerS: 4800,
    linkGbPerS: NVLINK_4_GB_PER_S,
    teraflops: 989,
    hasFp8: true,
  },
  // NVIDIA B200 SXM
  {
    name: "b200",
    memoryMib: 183_359,
    bandwidthGbPerS: 7700,
    linkGbPerS: NVLINK_5_GB_PER_S,
    teraflops: 2250,
    hasFp8: true,
  },
  // NVIDIA GeForce RTX 3090
  {
    name: "rtx-3090",
    memoryMib: 24_576,
    bandwidthGbPerS: 936,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 71,
    hasFp8: false,
  },
  // NVIDIA GeForce RTX 4080
  {
    name: "rtx-4080",
    memoryMib: 16_376,
    bandwidthGbPerS: 717,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 97,
    hasFp8: true,
  },
  // NVIDIA GeForce RTX 4090
  {
    name: "rtx-4090",
    memoryMib: 24_564,
    bandwidthGbPerS: 1008,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 165,
    hasFp8: true,
  },
  // NVIDIA GeForce RTX 5090
  {
    name: "rtx-5090",
    memoryMib: 32_607,
    bandwidthGbPerS: 1792,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 210,
    hasFp8: true,
  },
  // NVIDIA RTX A6000
  {
    name: "rtx-a6000",
    memoryMib: 49_140,
    bandwidthGbPerS: 768,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 155,
    hasFp8: false,
  },
  // NVIDIA RTX 6000 Ada Generation
  {
    name: "rtx-6000-ada",
    memoryMib: 49_140,
    bandwidthGbPerS: 960,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 364,
    hasFp8: true,
  },
  // NVIDIA RTX PRO 6000 Blackwell
  {
    name: "rtx-pro-6000",
    memoryMib: 97_887,
    bandwidthGbPerS: 1792,
    linkGbPerS: PCIE_GB_PER_S,
    teraflops: 504,
    hasFp8: true,
  },
];

export const gpuSheets: readonly GpuSheet[] = dataSheets.map((sheet) => ({
  name: sheet.name,
  memoryBytes: sheet.memoryMib * MIB,
  bandwidthBytesPerS: sheet.bandwidthGbPerS * 1e9,
  flops: sheet.teraflops * 1e12,
  fp8Flops: sheet.hasFp8 ? 2 * sheet.teraflops * 1e12 : undefined,
  linkBytesPerS: sheet.linkGbPerS * 1e9,
}));

/** Finds a GPU by its name in any spelling, such as `RTX 4090`, `4090` or `NVIDIA GeForce RTX 4090`. */
export function findGpuSheet(name: string): GpuSheet | undefined {
  return gpuSheets.find((sheet) => withoutBrand(sheet.name) === withoutBrand(name));
}

function withoutBrand(name: string): string {
  return name.toLowerCase().replace(/nvidia|geforce|tesla|rtx|[^a-z\d]/g, "");
}
