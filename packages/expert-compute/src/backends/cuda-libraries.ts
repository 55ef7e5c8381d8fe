// Finds and loads CUDA's driver, cuBLAS and NVRTC. A PyTorch install brings the last two, and so does the CUDA toolkit.
import { execFile } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { promisify } from "node:util";
import { messageOf } from "@llmkit/core";
import type { CudaAddon, CudaLibraries } from "./native-addon.js";

const DRIVER_FILE = "libcuda.so.1";
const OLDEST_CUDA_MAJOR = 12;
/** The driver gives CUDA 13.1 as 13010. */
const VERSION_PER_MAJOR = 1000;
const PYTHON_TIMEOUT_MS = 10_000;
/** It imports only `sys`, which is built in, so it runs no file of the current folder. */
const PRINT_PYTHON_FOLDERS = "import sys; print(sys.prefix, *sys.path, sep='\\n')";

/** Each library opens its companion by name, and must get the one of its own release. */
const companions = { cublas: "libcublasLt", nvrtc: "libnvrtc-builtins" };
type LibraryName = keyof typeof companions;

/** In a list of folders, this stands for wherever the system's loader looks. */
const LOADER_PATH = "";

/** Throws an error that says which library is missing, and how to get it. */
export async function loadCudaLibraries(addon: CudaAddon, signal?: AbortSignal): Promise<CudaLibraries> {
  const namedFolder = process.env.LLMKIT_CUDA_DIR && resolve(process.env.LLMKIT_CUDA_DIR);
  const hasOwnDriver = namedFolder && existsSync(join(namedFolder, DRIVER_FILE));
  const driver = hasOwnDriver ? join(namedFolder, DRIVER_FILE) : DRIVER_FILE;
  const majors = majorsUpTo(startDriver(addon, driver));
  const folders = namedFolder ? [namedFolder] : await usualFolders(signal);

  function load(name: LibraryName): string {
    const path = loadFirst(addon, name, folders, majors);
    if (path) return path;
    const files = majors.map((major) => fileOf(name, major)).join(" or ");
    if (namedFolder) throw new Error(`LLMKIT_CUDA_DIR (${namedFolder}) has no ${files}`);
    const fix = "install PyTorch for the python3 on PATH, or the CUDA toolkit, or set LLMKIT_CUDA_DIR";
    throw new Error(`${files} was not found; ${fix}`);
  }

  return { driver, cublas: load("cublas"), nvrtc: load("nvrtc") };
}

/** Gives the newest major release of CUDA that the driver runs. */
function startDriver(addon: CudaAddon, driver: string): number {
  try {
    addon.loadLibrary(driver);
  } catch (cause) {
    throw new Error(`NVIDIA's driver did not load (${messageOf(cause)})`, { cause });
  }
  const major = Math.floor(addon.driverVersion(driver) / VERSION_PER_MAJOR);
  if (major >= OLDEST_CUDA_MAJOR) return major;
  throw new Error(`NVIDIA's driver is for CUDA ${major}; upgrade it to one for CUDA ${OLDEST_CUDA_MAJOR}`);
}

/** The newest comes first. */
function majorsUpTo(newest: number): number[] {
  return Array.from({ length: newest - OLDEST_CUDA_MAJOR + 1 }, (_, age) => newest - age);
}

function fileOf(name: LibraryName, major: number): string {
  return `lib${name}.so.${major}`;
}

/** A file that is there and does not load is an error, since passing over it would hide a broken install. */
function loadFirst(
  addon: CudaAddon,
  name: LibraryName,
  folders: string[],
  majors: number[],
): string | undefined {
  for (const folder of folders) {
    for (const major of majors) {
      const path = join(folder, fileOf(name, major));
      if (folder === LOADER_PATH) {
        if (loads(addon, path)) return path;
      } else if (existsSync(path)) {
        const companion = readdirSync(folder).find((file) =>
          file.startsWith(`${companions[name]}.so.${major}`),
        );
        if (companion) addon.loadLibrary(join(folder, companion));
        addon.loadLibrary(path);
        return path;
      }
    }
  }
  return undefined;
}

function loads(addon: CudaAddon, file: string): boolean {
  try {
    addon.loadLibrary(file);
    return true;
  } catch {
    return false;
  }
}

/** PyTorch's copies come first, since they are the ones that a serving engine on this machine uses. */
async function usualFolders(signal?: AbortSignal): Promise<string[]> {
  const toolkit = join(process.env.CUDA_HOME || "/usr/local/cuda", "lib64");
  return [...(await pythonFolders(signal)), toolkit, LOADER_PATH];
}

/** pip puts NVIDIA's libraries in `nvidia/NAME/lib` among its packages, and conda in the prefix's `lib`. */
async function pythonFolders(signal?: AbortSignal): Promise<string[]> {
  const options = { timeout: PYTHON_TIMEOUT_MS, signal };
  const answer = await promisify(execFile)("python3", ["-c", PRINT_PYTHON_FOLDERS], options).catch(() => {});
  signal?.throwIfAborted();
  if (!answer) return [];
  const [prefix, ...packageFolders] = answer.stdout.trim().split("\n");
  // Python also lists the current folder, as an empty path, and no library may be loaded from there.
  const wheelFolders = packageFolders
    .filter(isAbsolute)
    .map((folder) => join(folder, "nvidia"))
    .filter(existsSync)
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name, "lib")));
  return [...wheelFolders, join(prefix, "lib")];
}
