// What GPUs can do at their peak, for estimates that need no GPU.
import { MIB } from "@llmkit/core";
import { type DataSheet, dataSheets, type GpuArchitecture, hostLinks } from "./gpu-table.js";

export interface GpuSheet {
  name: string;
  architecture?: GpuArchitecture;
  /** The memory that the driver reports. It is less than the advertised size where ECC takes a share. */
  memoryBytes: number;
  /** The bandwidth of the GPU's memory. */
  bandwidthBytesPerS: number;
  /** FLOP/s on the tensor cores, in 16 bits and without sparsity. */
  flops: number;
  /** The same in FP8, where the GPU has FP8. */
  fp8Flops?: number;
  /** The same in FP4. AMD's GPUs have it for MXFP4 alone. */
  fp4Flops?: number;
  /** The bandwidth to the other GPUs, in one direction. */
  linkBytesPerS: number;
  /** The most GPUs that the link joins. More than these talk over a network. Default 8. */
  linkedGpus?: number;
  /** Whether the link is one between GPUs, such as NVLink, and not the host's PCIe or a network. */
  hasDirectLink?: boolean;
  /** The bandwidth from host memory over PCIe. Absent where the GPU's memory is the host's. */
  hostLinkBytesPerS?: number;
}

/** Every later architecture computes in FP8 at twice its 16-bit rate. */
const WITHOUT_FP8: GpuArchitecture[] = ["turing", "ampere"];

export const gpuSheets: readonly GpuSheet[] = dataSheets.map((sheet) => ({
  name: sheet.name,
  architecture: sheet.architecture,
  memoryBytes: sheet.memoryMib * MIB,
  bandwidthBytesPerS: sheet.bandwidthGbPerS * 1e9,
  flops: sheet.teraflops * 1e12,
  fp8Flops: WITHOUT_FP8.includes(sheet.architecture) ? undefined : 2 * sheet.teraflops * 1e12,
  fp4Flops: sheet.fp4Teraflops && sheet.fp4Teraflops * 1e12,
  linkBytesPerS: sheet.link.gbPerS * 1e9,
  linkedGpus: sheet.link.gpus,
  hasDirectLink: sheet.link.isDirect,
  hostLinkBytesPerS: sheet.sharesHostMemory ? undefined : hostLinks[sheet.architecture].gbPerS * 1e9,
}));

/** Finds a GPU by its name in any spelling, such as `RTX 4090`, `4090` or `NVIDIA H100 80GB HBM3`. */
export function findGpuSheet(name: string): GpuSheet | undefined {
  const hasName = (sheet: DataSheet): boolean =>
    [sheet.name, ...(sheet.otherNames ?? [])].some((known) => withoutBrand(known) === withoutBrand(name));
  return gpuSheets[dataSheets.findIndex(hasName)];
}

export function isAmd({ architecture }: GpuSheet): boolean {
  return architecture?.startsWith("cdna") ?? false;
}

function withoutBrand(name: string): string {
  return name.toLowerCase().replace(/nvidia|geforce|tesla|rtx|amd|instinct|[^a-z\d]/g, "");
}
