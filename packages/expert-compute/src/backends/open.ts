// Opens the backend that the options name. For `auto` it takes the first that works of tfjs on a GPU, native,
// tfjs on the CPU and wasm, and warns of a slower choice and of a GPU left unused.
import type { Warning } from "@llmkit/results";
import { type Gpu, listGpus } from "@llmkit/system";
import { ExpertError } from "../error.js";
import type { Driver } from "./driver.js";
import { openNative } from "./native.js";
import { type BackendSettings, checkBackendOptions } from "./settings.js";
import { tfjsDriver } from "./tfjs.js";
import { startTfjs } from "./tfjs-process.js";
import type { Backend, BackendOptions } from "./types.js";
import { openWasm } from "./wasm.js";
import { wrapDriver } from "./wrap-driver.js";

const NO_GPU =
  "TensorFlow finds no usable GPU (a CPU build of libtensorflow, or missing CUDA libraries or driver)";

interface OpenedDriver {
  driver: Driver;
  /** Why the GPU could not be used, if it was tried. */
  gpuProblem?: string;
  /** Why the native backend could not be used, if a slower one took its place. */
  nativeProblem?: string;
}

/** Opens a backend to load experts into. Close it when done: it holds threads or a process. */
export async function openBackend(options: BackendOptions = {}): Promise<Backend> {
  const settings = checkBackendOptions(options);
  options.signal?.throwIfAborted();
  const gpus = await listGpus();
  const opened = await openDriver(settings, gpus, options.signal);
  const warnings = warningsFor(opened, settings, gpus);
  return wrapDriver(opened.driver, settings.threads, warnings, settings.placement?.node);
}

async function openDriver(
  settings: BackendSettings,
  gpus: Gpu[],
  signal?: AbortSignal,
): Promise<OpenedDriver> {
  const { backend, device, threads, kernel, placement } = settings;
  if (typeof device === "number") {
    const { driver, problem } = await tryToOpen(() => openGpu(threads, device, signal));
    if (driver) return { driver };
    throw new ExpertError("device-unavailable", `cuda:${device} is not usable: ${problem}`, {
      option: "device",
    });
  }
  switch (backend) {
    case "native":
      return { driver: openNative(threads, kernel, placement) };
    case "wasm":
      return { driver: await openWasm(threads) };
    case "tfjs":
      if (device === "cpu") return { driver: await openTfjs(threads, undefined, signal) };
      // TensorFlow takes the first GPU if it can, and else the CPU. The problem is shown only in that case.
      return { driver: await openTfjs(threads, 0, signal), gpuProblem: NO_GPU };
    case "auto":
      return openFastest(threads, device === "auto" && gpus.length > 0, signal);
  }
}

async function openFastest(threads: number, tryGpu: boolean, signal?: AbortSignal): Promise<OpenedDriver> {
  const gpu = tryGpu ? await tryToOpen(() => openGpu(threads, 0, signal)) : {};
  if (gpu.driver) return { driver: gpu.driver };

  const native = await tryToOpen(async () => openNative(threads));
  if (native.driver) return { driver: native.driver, gpuProblem: gpu.problem };

  const tfjs = await tryToOpen(() => openTfjs(threads, undefined, signal));
  const driver = tfjs.driver ?? (await openWasm(threads));
  return { driver, gpuProblem: gpu.problem, nativeProblem: native.problem };
}

async function openTfjs(
  threads: number,
  gpuIndex: number | undefined,
  signal?: AbortSignal,
): Promise<Driver> {
  return tfjsDriver(await startTfjs(threads, gpuIndex, signal), gpuIndex);
}

async function openGpu(threads: number, gpuIndex: number, signal?: AbortSignal): Promise<Driver> {
  const driver = await openTfjs(threads, gpuIndex, signal);
  if (driver.device !== "cpu") return driver;
  await driver.close();
  throw new ExpertError("backend-unavailable", NO_GPU);
}

/** Gives the driver, or why it is unavailable. Any other error is thrown. */
async function tryToOpen(open: () => Promise<Driver>): Promise<{ driver?: Driver; problem?: string }> {
  try {
    return { driver: await open() };
  } catch (error) {
    if (error instanceof ExpertError && error.code === "backend-unavailable") {
      return { problem: error.message };
    }
    throw error;
  }
}

function warningsFor(opened: OpenedDriver, { threads, cpus }: BackendSettings, gpus: Gpu[]): Warning[] {
  const { driver, gpuProblem, nativeProblem } = opened;
  const warnings: Warning[] = [];
  if (nativeProblem) {
    const message = `using the slower ${driver.name} backend: ${nativeProblem}`;
    warnings.push({ code: "backend-fallback", severity: "note", message });
  }
  if (driver.device === "cpu" && gpus.length > 0) {
    const reason = gpuProblem ?? `the ${driver.name} backend runs on the CPU, as asked`;
    const message = `${gpus[0].name} is present but unused: ${reason}`;
    warnings.push({ code: "gpu-unused", severity: "note", message });
  }
  if (driver.device === "cpu" && threads > cpus) {
    const message = `${threads} compute threads share ${cpus} usable CPUs`;
    warnings.push({ code: "oversubscribed", severity: "note", message });
  }
  return warnings;
}
