import type { Warning } from "@llmkit/results";
import { describeNumaNode, type Gpu, listGpus, usableCpus } from "@llmkit/system";
import { ExpertError } from "../error.js";
import { checkChoice, checkInteger, invalidOption } from "../options.js";
import { openNative, type Placement } from "./native.js";
import { tfjsDriver } from "./tfjs.js";
import { startTfjs } from "./tfjs-process.js";
import {
  type Backend,
  type BackendName,
  type BackendOptions,
  backendNames,
  type Driver,
  kernelNames,
} from "./types.js";
import { openWasm } from "./wasm.js";
import { wrapDriver } from "./wrap-driver.js";

interface Choice {
  backend: BackendName | "auto";
  /** A number is a GPU's index. */
  device: "auto" | "cpu" | number;
  threads: number;
  /** The CPUs that those threads can have. */
  cpus: number;
  placement?: Placement;
}

/** Opens a backend to load experts into. Close it when done: it holds threads or a process. */
export async function openBackend(options: BackendOptions = {}): Promise<Backend> {
  const choice = checkBackendOptions(options);
  options.signal?.throwIfAborted();
  const gpus = await listGpus();
  const { driver, skipped } = await openDriver(choice, gpus, options);

  const warnings: Warning[] = [];
  if (skipped.native) {
    warnings.push({
      code: "backend-fallback",
      message: `using the slower ${driver.name} backend: ${skipped.native}`,
    });
  }
  if (gpus.length > 0 && driver.device === "cpu") {
    const reason = skipped.gpu ?? `the ${driver.name} backend runs on the CPU, as asked`;
    warnings.push({ code: "gpu-unused", message: `${gpus[0].name} is present but unused: ${reason}` });
  }
  if (choice.threads > choice.cpus && driver.device === "cpu") {
    const message = `${choice.threads} compute threads share ${choice.cpus} usable CPUs`;
    warnings.push({ code: "oversubscribed", message });
  }
  return wrapDriver(driver, choice.threads, warnings, options.numaNode);
}

export function checkBackendOptions(options: BackendOptions): Choice {
  let backend = checkChoice("backend", options.backend ?? "auto", ["auto", ...backendNames]);
  const device = parseDevice(options.device ?? "auto");
  if (options.kernel !== undefined) checkChoice("kernel", options.kernel, kernelNames);
  for (const option of ["kernel", "numaNode"] as const) {
    if (options[option] === undefined) continue;
    if (backend === "auto") backend = "native";
    if (backend !== "native")
      throw invalidOption(option, `${option} applies to the native backend, not ${backend}`);
  }
  if (typeof device === "number" && backend !== "auto" && backend !== "tfjs") {
    throw invalidOption("device", `the ${backend} backend runs on the CPU only; cuda:${device} needs tfjs`);
  }
  const placement =
    options.numaNode === undefined ? undefined : placeOn(checkInteger("numaNode", options.numaNode));
  const cpus = Math.min(usableCpus(), placement?.cpus.length ?? Infinity);
  return {
    backend,
    device,
    cpus,
    placement,
    threads: checkInteger("computeThreads", options.computeThreads ?? cpus),
  };
}

function placeOn(node: number): Placement {
  const cpus = describeNumaNode(node)?.cpus;
  if (cpus?.length) return { node, cpus };
  const problem = cpus
    ? `NUMA node ${node} has no CPU that this process may use`
    : `this system lists no NUMA node ${node}`;
  throw new ExpertError("device-unavailable", problem, { option: "numaNode" });
}

function parseDevice(device: string): Choice["device"] {
  if (device === "auto" || device === "cpu") return device;
  if (/^cuda(:\d{1,4})?$/.test(device)) return Number(device.slice("cuda:".length));
  throw invalidOption("device", `device must be auto, cpu, cuda or cuda:N, got ${JSON.stringify(device)}`);
}

const NO_GPU =
  "TensorFlow finds no usable GPU (a CPU build of libtensorflow, or missing CUDA libraries or driver)";

async function openDriver(
  { backend, device, threads, placement }: Choice,
  gpus: Gpu[],
  { kernel, signal }: BackendOptions,
): Promise<{ driver: Driver; skipped: { gpu?: string; native?: string } }> {
  const openTfjs = async (gpu?: number): Promise<Driver> =>
    tfjsDriver(await startTfjs(threads, gpu, signal), gpu);
  const openGpu = async (index: number): Promise<Driver> => {
    const driver = await openTfjs(index);
    if (driver.device !== "cpu") return driver;
    await driver.close();
    throw new ExpertError("backend-unavailable", NO_GPU);
  };
  if (typeof device === "number") {
    const driver = await attempt(() => openGpu(device));
    if (typeof driver !== "string") return { driver, skipped: {} };
    throw new ExpertError("device-unavailable", `cuda:${device} is not usable: ${driver}`, {
      option: "device",
    });
  }
  if (backend === "native") return { driver: openNative(threads, kernel, placement), skipped: {} };
  if (backend === "wasm") return { driver: await openWasm(threads), skipped: {} };
  if (backend === "tfjs") {
    return device === "cpu"
      ? { driver: await openTfjs(), skipped: {} }
      : { driver: await openTfjs(0), skipped: { gpu: NO_GPU } };
  }

  const gpu = device === "auto" && gpus.length > 0 ? await attempt(() => openGpu(0)) : undefined;
  if (typeof gpu === "object") return { driver: gpu, skipped: {} };
  const native = await attempt(async () => openNative(threads));
  if (typeof native === "object") return { driver: native, skipped: { gpu } };
  const tfjs = await attempt(openTfjs);
  return { driver: typeof tfjs === "object" ? tfjs : await openWasm(threads), skipped: { gpu, native } };
}

/** The driver, or why it is unavailable. */
async function attempt(open: () => Promise<Driver>): Promise<Driver | string> {
  try {
    return await open();
  } catch (error) {
    if (error instanceof ExpertError && error.code === "backend-unavailable") return error.message;
    throw error;
  }
}
