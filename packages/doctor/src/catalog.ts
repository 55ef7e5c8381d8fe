import { DoctorError } from "./error.js";
import type { Check } from "./types.js";

export interface Entry extends Pick<Check, "name" | "group" | "usedBy"> {
  /** The fix when it is unavailable, and when it is broken. */
  install: string;
  repair: string;
  /** It loads TensorFlow or PyTorch. */
  slow?: boolean;
  /** A check without which there is nothing to try. */
  needs?: string;
}

type Row = Omit<Entry, "group">;

const REBUILD = "rebuild the addon with the package's native/build.js, and report it if it still fails";
const TFJS = 'follow "Setting up a GPU" in the README of @llmkit/expert-compute, and set LLMKIT_TFJS_DIR';

const kernels = Object.entries({
  "avx512-bf16": "AVX-512 BF16",
  avx512: "AVX-512",
  avx2: "AVX2",
  neon: "NEON",
  portable: "",
}).filter(([name]) => name === "portable" || process.arch === (name === "neon" ? "arm64" : "x64"));

const expert: Row[] = [
  { name: "native", usedBy: "bench-expert, by default", install: REBUILD, repair: REBUILD },
  ...kernels.map(([name, feature]) => ({
    name,
    usedBy: `bench-expert --kernel ${name}`,
    install: `none needed: the fastest kernel that runs is used. This one takes a CPU with ${feature}`,
    repair: `name another --kernel; ${REBUILD}`,
    needs: "native",
  })),
  {
    name: "wasm",
    usedBy: "bench-expert --backend wasm",
    install: "reinstall @llmkit/expert-compute with its optional dependencies",
    repair: "run Node without --jitless, and without a limit on virtual memory (ulimit -v)",
  },
  { name: "tfjs", usedBy: "bench-expert --backend tfjs", install: TFJS, repair: TFJS, slow: true },
];

const gpu: Row[] = [
  {
    name: "nvidia-smi",
    usedBy: "tune-experts, and the GPU facts in results",
    install: "install NVIDIA's driver; in a container, pass the GPUs in, as with docker run --gpus all",
    repair: "reload or reinstall NVIDIA's driver; after an upgrade of it, reboot",
  },
  {
    name: "cuda",
    usedBy: "bench-expert --device cuda",
    install: TFJS,
    repair: TFJS,
    slow: true,
    needs: "nvidia-smi",
  },
];

const MOUNT = "check the mount and the kernel's log (dmesg), or give another --path";
const engine = (name: string, install: string): Row => ({
  name,
  usedBy: `bench-storage --engine ${name}`,
  install,
  repair: MOUNT,
  needs: "path",
});

const storage: Row[] = [
  { name: "path", usedBy: "bench-storage", install: "give a --path that you can write to", repair: MOUNT },
  {
    name: "direct-io",
    usedBy: "bench-storage, to bypass the page cache",
    install: "give a --path on a disk's file system, such as ext4 or XFS",
    repair: MOUNT,
    needs: "path",
  },
  engine("io_uring", "it needs Linux 5.6 or later; until then bench-storage uses threads"),
  engine("threads", REBUILD),
  engine("node", MOUNT),
  engine("usrbio", "give a --path on a 3FS mount, and its --usrbio-library"),
  {
    name: "flock",
    usedBy: "the keyed store and each work folder, to keep out a second process",
    install: "install util-linux",
    repair: "mount the file system with locks, or use another one",
    needs: "path",
  },
];

const inPython = (name: string, usedBy: string, install: string): Row => ({
  name,
  usedBy,
  install,
  repair: `reinstall it in a new environment: ${install}`,
  slow: true,
});

const programs: Row[] = [
  {
    name: "compiler",
    usedBy: "building the addons from source",
    install: "install g++ or clang, or set CXX",
    repair: "set CXX to a C++17 compiler; on Linux it needs the static libstdc++",
  },
  {
    name: "llama-server",
    usedBy: "capture-experiments and tune-experts",
    install:
      "install llama.cpp, as with `micromamba install -c conda-forge llama.cpp`, and put it on the PATH",
    repair: "install a build of llama.cpp for this CPU and GPU",
  },
  inPython("sglang", "capture-experiments", "run `pip install sglang`, and put it on the PATH"),
  inPython("vllm", "capture-experiments and tune-experts", "run `pip install vllm`, and put it on the PATH"),
  inPython("ktransformers", "tune-experts", "run `pip install kt-kernel sglang-kt`, and name that --python"),
  inPython(
    "aiconfigurator",
    "profile-decode --method aiconfigurator",
    "run `pip install aiconfigurator` on Python 3.11 to 3.13, and name that --python",
  ),
  {
    name: "mpirun",
    usedBy: "starting several ranks",
    install: "install Open MPI or MPICH, or load your cluster's module",
    repair: "load the module that it belongs to, or reinstall it",
  },
  {
    name: "srun",
    usedBy: "starting several ranks",
    install: "run this on a node of the Slurm cluster, or load its module",
    repair: "load the module that it belongs to, or reinstall it",
  },
];

const catalog: Entry[] = Object.entries({ expert, gpu, storage, programs }).flatMap(([group, rows]) =>
  rows.map((row) => ({ ...row, group: group as Entry["group"] })),
);

/** The checks that `names` mean, by their own name or their group's. */
export function entriesNamed(option: string, names: readonly string[] | undefined): Entry[] {
  if (names === undefined) return catalog;
  const known = [...new Set(catalog.flatMap(({ group, name }) => [group, name]))];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new DoctorError(option, `must be among ${known.join(", ")}, got ${JSON.stringify(unknown)}`);
  return catalog.filter(({ name, group }) => names.includes(name) || names.includes(group));
}

/** With the checks that they need, in the catalog's order. */
export function withNeeds(entries: readonly Entry[]): Entry[] {
  return catalog.filter((each) => entries.some((entry) => entry === each || entry.needs === each.name));
}
