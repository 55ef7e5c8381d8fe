// The peak figures of GPUs, in the units of their makers' data sheets and of nvidia-smi. Rates are without sparsity.
// A data-centre GPU whose name says nothing of its board is the SXM or OAM one.

/** `blackwell-rtx` is the Blackwell of workstations and desktops, which has other kernels than the data centre's. */
export type GpuArchitecture =
  "turing" | "ampere" | "ada" | "hopper" | "blackwell" | "blackwell-rtx" | "cdna3" | "cdna4";

/** How GPUs reach each other. */
interface Link {
  /** In one direction. The data sheets give NVLink's bandwidth for both together. */
  gbPerS: number;
  /** The most GPUs that the link joins. */
  gpus: number;
  /** Whether the link is one between GPUs, such as NVLink, and not the host's PCIe or a network. */
  isDirect: boolean;
}

export interface DataSheet {
  name: string;
  /** The driver's own names, and common short ones. Spellings that differ only in brand or punctuation need none. */
  otherNames?: string[];
  architecture: GpuArchitecture;
  memoryMib: number;
  bandwidthGbPerS: number;
  /** In 16 bits. */
  teraflops: number;
  fp4Teraflops?: number;
  link: Link;
  /** The GPU has no memory of its own, and uses the host's. */
  sharesHostMemory?: boolean;
}

// These are about what 16 lanes carry in practice, which is four fifths of their nominal rate.
const PCIE_3: Link = { gbPerS: 12.5, gpus: 8, isDirect: false };
const PCIE_4: Link = { gbPerS: 25, gpus: 8, isDirect: false };
const PCIE_5: Link = { gbPerS: 50, gpus: 8, isDirect: false };
const NVLINK_3: Link = { gbPerS: 300, gpus: 8, isDirect: true };
const NVLINK_4: Link = { gbPerS: 450, gpus: 8, isDirect: true };
const NVLINK_5: Link = { gbPerS: 900, gpus: 8, isDirect: true };
const NVL72: Link = { gbPerS: 900, gpus: 72, isDirect: true };
const H100_BRIDGE: Link = { gbPerS: 300, gpus: 2, isDirect: true };
const H200_BRIDGE: Link = { gbPerS: 450, gpus: 4, isDirect: true };
/** A GB10 is alone in its machine, and reaches a second one at 200 Gbit/s. */
const SPARK_NETWORK: Link = { gbPerS: 25, gpus: 2, isDirect: false };
// AMD's Infinity Fabric has one link to each of the seven other GPUs, and these are the sums.
const FABRIC_MI300: Link = { gbPerS: 448, gpus: 8, isDirect: true };
const FABRIC_MI355: Link = { gbPerS: 538, gpus: 8, isDirect: true };

/** The PCIe generation by which each architecture's boards reach host memory. */
export const hostLinks: Record<GpuArchitecture, Link> = {
  turing: PCIE_3,
  ampere: PCIE_4,
  ada: PCIE_4,
  hopper: PCIE_5,
  blackwell: PCIE_5,
  "blackwell-rtx": PCIE_5,
  cdna3: PCIE_5,
  cdna4: PCIE_5,
};

export const dataSheets: DataSheet[] = [
  {
    name: "t4",
    architecture: "turing",
    memoryMib: 15_360,
    bandwidthGbPerS: 320,
    teraflops: 65,
    link: PCIE_3,
  },
  {
    name: "a10",
    architecture: "ampere",
    memoryMib: 23_028,
    bandwidthGbPerS: 600,
    teraflops: 125,
    link: PCIE_4,
  },
  {
    name: "l4",
    architecture: "ada",
    memoryMib: 23_034,
    bandwidthGbPerS: 300,
    teraflops: 121,
    link: PCIE_4,
  },
  {
    name: "l40s",
    architecture: "ada",
    memoryMib: 46_068,
    bandwidthGbPerS: 864,
    teraflops: 362,
    link: PCIE_4,
  },
  {
    name: "a100-40gb",
    otherNames: ["A100-SXM4-40GB"],
    architecture: "ampere",
    memoryMib: 40_960,
    bandwidthGbPerS: 1555,
    teraflops: 312,
    link: NVLINK_3,
  },
  {
    name: "a100-80gb",
    otherNames: ["A100-SXM4-80GB", "A100", "A100 SXM"],
    architecture: "ampere",
    memoryMib: 81_920,
    bandwidthGbPerS: 2039,
    teraflops: 312,
    link: NVLINK_3,
  },
  {
    name: "a100-40gb-pcie",
    otherNames: ["A100-PCIE-40GB"],
    architecture: "ampere",
    memoryMib: 40_960,
    bandwidthGbPerS: 1555,
    teraflops: 312,
    link: PCIE_4,
  },
  {
    name: "a100-80gb-pcie",
    otherNames: ["A100 PCIe"],
    architecture: "ampere",
    memoryMib: 81_920,
    bandwidthGbPerS: 1935,
    teraflops: 312,
    link: PCIE_4,
  },
  {
    name: "h20",
    architecture: "hopper",
    memoryMib: 97_871,
    bandwidthGbPerS: 4000,
    teraflops: 148,
    link: NVLINK_4,
  },
  {
    name: "h100",
    otherNames: ["H100 80GB HBM3", "H100 SXM"],
    architecture: "hopper",
    memoryMib: 81_559,
    bandwidthGbPerS: 3350,
    teraflops: 989,
    link: NVLINK_4,
  },
  {
    name: "h100-pcie",
    architecture: "hopper",
    memoryMib: 81_559,
    bandwidthGbPerS: 2000,
    teraflops: 756,
    link: PCIE_5,
  },
  {
    name: "h100-nvl",
    architecture: "hopper",
    memoryMib: 95_830,
    bandwidthGbPerS: 3900,
    teraflops: 835,
    link: H100_BRIDGE,
  },
  {
    name: "h200",
    otherNames: ["H200 SXM"],
    architecture: "hopper",
    memoryMib: 143_771,
    bandwidthGbPerS: 4800,
    teraflops: 989,
    link: NVLINK_4,
  },
  {
    name: "h200-nvl",
    architecture: "hopper",
    memoryMib: 143_771,
    bandwidthGbPerS: 4800,
    teraflops: 835,
    link: H200_BRIDGE,
  },
  {
    name: "b200",
    otherNames: ["B200 SXM"],
    architecture: "blackwell",
    memoryMib: 183_359,
    bandwidthGbPerS: 7700,
    teraflops: 2250,
    fp4Teraflops: 9000,
    link: NVLINK_5,
  },
  {
    name: "b300",
    otherNames: ["B300 SXM6 AC", "B300 SXM6 PC", "B300 SXM"],
    architecture: "blackwell",
    memoryMib: 275_040,
    bandwidthGbPerS: 7750,
    teraflops: 2250,
    fp4Teraflops: 14_000,
    link: NVLINK_5,
  },
  {
    name: "gb200",
    architecture: "blackwell",
    memoryMib: 189_471,
    bandwidthGbPerS: 8000,
    teraflops: 2500,
    fp4Teraflops: 10_000,
    link: NVL72,
  },
  {
    name: "gb300",
    architecture: "blackwell",
    memoryMib: 284_208,
    bandwidthGbPerS: 8000,
    teraflops: 2500,
    fp4Teraflops: 15_000,
    link: NVL72,
  },
  {
    name: "gb10",
    otherNames: ["DGX Spark"],
    architecture: "blackwell-rtx",
    memoryMib: 122_570,
    bandwidthGbPerS: 273,
    teraflops: 125,
    fp4Teraflops: 500,
    link: SPARK_NETWORK,
    sharesHostMemory: true,
  },
  {
    name: "rtx-3090",
    architecture: "ampere",
    memoryMib: 24_576,
    bandwidthGbPerS: 936,
    teraflops: 71,
    link: PCIE_4,
  },
  {
    name: "rtx-4080",
    architecture: "ada",
    memoryMib: 16_376,
    bandwidthGbPerS: 717,
    teraflops: 97,
    link: PCIE_4,
  },
  {
    name: "rtx-4090",
    architecture: "ada",
    memoryMib: 24_564,
    bandwidthGbPerS: 1008,
    teraflops: 165,
    link: PCIE_4,
  },
  {
    name: "rtx-5090",
    architecture: "blackwell-rtx",
    memoryMib: 32_607,
    bandwidthGbPerS: 1792,
    teraflops: 210,
    fp4Teraflops: 1676,
    link: PCIE_5,
  },
  {
    name: "rtx-a6000",
    architecture: "ampere",
    memoryMib: 49_140,
    bandwidthGbPerS: 768,
    teraflops: 155,
    link: PCIE_4,
  },
  {
    name: "rtx-6000-ada",
    otherNames: ["RTX 6000 Ada Generation"],
    architecture: "ada",
    memoryMib: 49_140,
    bandwidthGbPerS: 960,
    teraflops: 364,
    link: PCIE_4,
  },
  {
    name: "rtx-pro-6000",
    otherNames: ["RTX PRO 6000 Blackwell Workstation Edition"],
    architecture: "blackwell-rtx",
    memoryMib: 97_887,
    bandwidthGbPerS: 1792,
    teraflops: 504,
    fp4Teraflops: 2015,
    link: PCIE_5,
  },
  {
    name: "rtx-pro-6000-server",
    otherNames: ["RTX PRO 6000 Blackwell Server Edition"],
    architecture: "blackwell-rtx",
    memoryMib: 97_887,
    bandwidthGbPerS: 1597,
    teraflops: 468,
    fp4Teraflops: 1871,
    link: PCIE_5,
  },
  {
    name: "mi300x",
    otherNames: ["MI300X OAM", "MI300X VF"],
    architecture: "cdna3",
    memoryMib: 196_592,
    bandwidthGbPerS: 5300,
    teraflops: 1307,
    link: FABRIC_MI300,
  },
  {
    name: "mi325x",
    otherNames: ["MI325X OAM", "MI325X VF", "MI325 OAM"],
    architecture: "cdna3",
    memoryMib: 262_128,
    bandwidthGbPerS: 6000,
    teraflops: 1307,
    link: FABRIC_MI300,
  },
  {
    name: "mi355x",
    otherNames: ["MI355X OAM", "MI355 OAM"],
    architecture: "cdna4",
    memoryMib: 294_896,
    bandwidthGbPerS: 8000,
    teraflops: 2517,
    fp4Teraflops: 10_066,
    link: FABRIC_MI355,
  },
];
