// Opens the backend that the options name. For `auto` it takes the first that works of native, tfjs on the CPU and
// wasm; or on a GPU, of cuda and tfjs. It takes no GPU unasked, since a server may be using it, and since a saved
// baseline must not change its device with the machine's libraries.
import type { Warning } from "@llmkit/results";
import { type Gpu, listGpus } from "@llmkit/system";
import { ExpertError } from "../error.js";
import { openCuda } from "./cuda.js";
import type { Driver } from "./driver.js";
import { openNative } from "./native.js";
import { type BackendSettings, checkBackendOptions } from "./settings.js";
import { tfjsDriver } from "./tfjs.js";
import { startTfjs } from "./tfjs-process.js";
import type { Backend, BackendOptions } from "./types.js";
import { openWasm } from "./wasm.js";
import { wrapDriver } from "./wrap-driver.js";

interface OpenedDriver {
  driver: Driver;
  /** Why the GPU could not be used, if it was tried. */
  gpuProblem?: string;
  /** Why the native or the cuda backend could not be used, if a slower one took its place. */
  nativeProblem?: string;
}

/** Opens a backend to load experts into. Close it when done: it holds threads or a process. */
export async function openBackend(options: BackendOptions = {}): Promise<Backend> {
  const settings = checkBackendOptions(options);
  options.signal?.throwIfAborted();
  const gpus = await listGpus();
  const opened = await openDriver(settings, options.signal);
  const warnings = warningsFor(opened, settings, gpus);
  return wrapDriver(opened.driver, settings.threads, warnings, settings.placement?.node);
}

async function openDriver(settings: BackendSettings, signal?: AbortSignal): Promise<OpenedDriver> {
  const { backend, device, threads, kernel, placement } = settings;
  if (typeof device === "number") return openGpu(settings, device, signal);
  switch (backend) {
    case "cuda":
      return { driver: await openCuda(0, signal) };
    case "native":
      return { driver: openNative(threads, kernel, placement) };
    case "wasm":
      return { driver: await openWasm(threads) };
    case "tfjs":
      // TensorFlow takes the first GPU if it can, and else the CPU.
      return openTfjs(threads, device === "cpu" ? undefined : 0, signal);
    case "auto":
      return openFastest(threads, signal);
  }
}

async function openFastest(threads: number, signal?: AbortSignal): Promise<OpenedDriver> {
  const native = await tryToOpen(async () => ({ driver: openNative(threads) }));
  if (native.opened) return native.opened;
  const tfjs = await tryToOpen(() => openTfjs(threads, undefined, signal));
  return { driver: tfjs.opened?.driver ?? (await openWasm(threads)), nativeProblem: native.problem };
}

async function openTfjs(
  threads: number,
  gpuIndex: number | undefined,
  signal?: AbortSignal,
): Promise<OpenedDriver> {
  const tfjs = await startTfjs(threads, gpuIndex, signal);
  return { driver: tfjsDriver(tfjs, gpuIndex), gpuProblem: tfjs.gpuProblem };
}

async function openGpu(
  { backend, threads }: BackendSettings,
  gpuIndex: number,
  signal?: AbortSignal,
): Promise<OpenedDriver> {
  const cuda =
    backend === "tfjs" ? {} : await tryToOpen(async () => ({ driver: await openCuda(gpuIndex, signal) }));
  if (cuda.opened) return cuda.opened;
  const tfjs = backend === "cuda" ? {} : await tryToOpen(() => openTfjs(threads, gpuIndex, signal));
  if (tfjs.opened && !tfjs.opened.gpuProblem) return { ...tfjs.opened, nativeProblem: cuda.problem };
  await tfjs.opened?.driver.close();
  // The cuda backend's problem is the one to mend, since that backend is the faster and needs the least set-up.
  const problem = cuda.problem ?? tfjs.problem ?? tfjs.opened?.gpuProblem;
  throw new ExpertError("device-unavailable", `cuda:${gpuIndex} is not usable: ${problem}`, {
    option: "device",
  });
}

/** Gives the driver, or why it is unavailable. Any other error is thrown. */
async function tryToOpen(
  open: () => Promise<OpenedDriver>,
): Promise<{ opened?: OpenedDriver; problem?: string }> {
  try {
    return { opened: await open() };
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
    const reason =
      gpuProblem ?? `the ${driver.name} backend runs on the CPU, and only the device cuda takes a GPU`;
    const message = `${gpus[0].name} is present but unused: ${reason}`;
    warnings.push({ code: "gpu-unused", severity: "note", message });
  }
  if (driver.device === "cpu" && threads > cpus) {
    const message = `${threads} compute threads share ${cpus} usable CPUs`;
    warnings.push({ code: "oversubscribed", severity: "note", message });
  }
  return warnings;
}
