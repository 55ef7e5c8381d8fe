// Every check that doctor knows, in the order of its report, with what needs it and how to fix it.

import { type InstallationCheck, launchableEngines } from "@llmkit/engines";
import type { KernelName } from "@llmkit/expert-compute";
import type { CheckGroup, DoctorCheck } from "@llmkit/results";
import { DoctorError } from "./error.js";

export interface CatalogEntry extends Pick<DoctorCheck, "name" | "group" | "usedBy"> {
  /** The fix when it is unavailable. */
  install: string;
  /** The fix when it is broken. */
  repair: string;
  /** It loads TensorFlow or PyTorch, and gets a longer timeout. */
  isSlow?: boolean;
  /** An earlier check without which there is nothing to try. */
  needs?: string;
}

type UngroupedEntry = Omit<CatalogEntry, "group">;

const REBUILD_ADDON = "rebuild the addon with the package's native/build.js, and report it if it still fails";
const SET_UP_CUDA = 'follow "Setting up a GPU" in the README of @llmkit/expert-compute';
const SET_UP_TFJS =
  'follow "Setting up tfjs" in the README of @llmkit/expert-compute, and set LLMKIT_TFJS_DIR';
const CHECK_MOUNT = "check the mount and the kernel's log (dmesg), or give another --path";
const INSTALL_AICONFIGURATOR =
  "run `pip install aiconfigurator` on Python 3.11 to 3.13, and name that --python";
const RELOAD_MODULE = "load the module that it belongs to, or reinstall it";

/** What each native kernel needs. `arch` is as `process.arch` names it. */
const kernelNeeds: Record<KernelName, { arch?: string; cpuFeature: string }> = {
  "avx512-vnni": { arch: "x64", cpuFeature: "AVX-512 VNNI" },
  "avx512-bf16": { arch: "x64", cpuFeature: "AVX-512 BF16" },
  avx512: { arch: "x64", cpuFeature: "AVX-512" },
  avx2: { arch: "x64", cpuFeature: "AVX2" },
  "neon-dot": { arch: "arm64", cpuFeature: "NEON dot products" },
  neon: { arch: "arm64", cpuFeature: "NEON" },
  portable: { cpuFeature: "no special instructions" },
};

function kernelChecks(): UngroupedEntry[] {
  return Object.entries(kernelNeeds)
    .filter(([, { arch }]) => arch === undefined || arch === process.arch)
    .map(([name, { cpuFeature }]) => ({
      name,
      usedBy: `bench-expert --kernel ${name}`,
      install: `none needed: the fastest kernel that runs is used. This one takes a CPU with ${cpuFeature}`,
      repair: `name another --kernel; ${REBUILD_ADDON}`,
      needs: "native",
    }));
}

const expertChecks: UngroupedEntry[] = [
  { name: "native", usedBy: "bench-expert, by default", install: REBUILD_ADDON, repair: REBUILD_ADDON },
  ...kernelChecks(),
  {
    name: "wasm",
    usedBy: "bench-expert --backend wasm",
    install: "reinstall @llmkit/expert-compute with its optional dependencies",
    repair: "run Node without --jitless, and without a limit on virtual memory (ulimit -v)",
  },
  {
    name: "tfjs",
    usedBy: "bench-expert --backend tfjs",
    install: SET_UP_TFJS,
    repair: SET_UP_TFJS,
    isSlow: true,
  },
];

const gpuChecks: UngroupedEntry[] = [
  {
    name: "nvidia-smi",
    usedBy: "tune-experts, and the GPU facts in results",
    install: "install NVIDIA's driver; in a container, pass the GPUs in, as with docker run --gpus all",
    repair: "reload or reinstall NVIDIA's driver; after an upgrade of it, reboot",
  },
  {
    name: "cuda",
    usedBy: "bench-expert --device cuda",
    install: SET_UP_CUDA,
    repair: SET_UP_CUDA,
    isSlow: true,
    needs: "nvidia-smi",
  },
];

function ioEngineCheck(name: string, install: string): UngroupedEntry {
  return { name, usedBy: `bench-storage --engine ${name}`, install, repair: CHECK_MOUNT, needs: "path" };
}

const storageChecks: UngroupedEntry[] = [
  {
    name: "path",
    usedBy: "bench-storage",
    install: "give a --path that you can write to",
    repair: CHECK_MOUNT,
  },
  {
    name: "direct-io",
    usedBy: "bench-storage, to bypass the page cache",
    install: "give a --path on a disk's file system, such as ext4 or XFS",
    repair: CHECK_MOUNT,
    needs: "path",
  },
  ioEngineCheck("io_uring", "it needs Linux 5.6 or later; until then bench-storage uses threads"),
  ioEngineCheck("threads", REBUILD_ADDON),
  ioEngineCheck("node", CHECK_MOUNT),
  ioEngineCheck("usrbio", "give a --path on a 3FS mount, and its --usrbio-library"),
  {
    name: "flock",
    usedBy: "the keyed store and each work folder, to keep out a second process",
    install: "install util-linux",
    repair: "mount the file system with locks, or use another one",
    needs: "path",
  },
];

function reinstallInPython(install: string): string {
  return `reinstall it in a new environment: ${install}`;
}

/** Compiled engines come first, and those that need --python come last, next to aiconfigurator. */
const engineKindOrder: Record<InstallationCheck["kind"], number> = {
  binary: 0,
  "python-script": 1,
  "python-modules": 2,
};

function inferenceEngineChecks(): UngroupedEntry[] {
  return launchableEngines
    .toSorted(
      (a, b) => engineKindOrder[a.installation.check.kind] - engineKindOrder[b.installation.check.kind],
    )
    .map(({ name, installation }) => ({
      name,
      usedBy: installation.usedBy,
      install: installation.install,
      repair: installation.repair ?? reinstallInPython(installation.install),
      isSlow: installation.check.kind !== "binary",
    }));
}

const programChecks: UngroupedEntry[] = [
  {
    name: "compiler",
    usedBy: "building the addons from source",
    install: "install g++ or clang, or set CXX",
    repair: "set CXX to a C++17 compiler; on Linux it needs the static libstdc++",
  },
  ...inferenceEngineChecks(),
  {
    name: "aiconfigurator",
    usedBy: "profile-decode --method aiconfigurator",
    install: INSTALL_AICONFIGURATOR,
    repair: reinstallInPython(INSTALL_AICONFIGURATOR),
    isSlow: true,
  },
  {
    name: "mpirun",
    usedBy: "starting several ranks",
    install: "install Open MPI or MPICH, or load your cluster's module",
    repair: RELOAD_MODULE,
  },
  {
    name: "srun",
    usedBy: "starting several ranks",
    install: "run this on a node of the Slurm cluster, or load its module",
    repair: RELOAD_MODULE,
  },
];

function inGroup(group: CheckGroup, entries: readonly UngroupedEntry[]): CatalogEntry[] {
  return entries.map((entry) => ({ ...entry, group }));
}

export const catalog: readonly CatalogEntry[] = [
  ...inGroup("expert", expertChecks),
  ...inGroup("gpu", gpuChecks),
  ...inGroup("storage", storageChecks),
  ...inGroup("programs", programChecks),
];

/** The checks that `names` mean, by their own name or their group's. An unknown name is blamed on `option`. */
export function entriesNamed(option: "only" | "require", names: readonly string[]): CatalogEntry[] {
  const known = [...new Set(catalog.flatMap(({ group, name }) => [group, name]))];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw DoctorError.invalidOption(
      option,
      `must be among ${known.join(", ")}, got ${JSON.stringify(unknown)}`,
    );
  }
  return catalog.filter(({ name, group }) => names.includes(name) || names.includes(group));
}

/** The entries and the checks that they need, once each and in the catalog's order. */
export function withNeeds(entries: readonly CatalogEntry[]): CatalogEntry[] {
  return catalog.filter((each) => entries.some((entry) => entry === each || entry.needs === each.name));
}
