// The probes of the expert backends, the native kernels and the GPUs. Each computes a small expert.
import {
  type Backend,
  type BackendOptions,
  floatFormats,
  type KernelName,
  kernelRuns,
  openBackend,
  quantizedFormats,
} from "@llmkit/expert-compute";
import { findVisibleGpus } from "@llmkit/system";
import type { Finding, ProbeTask } from "../types.js";
import { checkAnswers } from "./known-answer.js";
import { checkQuantizedAnswers } from "./quantized-answer.js";
import { findingOfRefusal } from "./refusal.js";

/** With two threads, the work is split and joined as in a real run. */
const COMPUTE_THREADS = 2;

/** `name` is a backend, a native kernel or `cuda`. */
export async function probeExpert({ name, localScratch }: ProbeTask): Promise<Finding> {
  if (name === "cuda") return probeGpus();
  // Opening a backend asks nvidia-smi for the GPUs. It is hidden, so that a hung one cannot fail a check of the CPU.
  process.env.PATH = localScratch;
  if (name === "native" || name === "wasm" || name === "tfjs") {
    return tryBackend({ device: "cpu", backend: name });
  }
  return tryBackend({ device: "cpu", kernel: name as KernelName });
}

async function probeGpus(): Promise<Finding> {
  const devices = (await findVisibleGpus()).map((_, index) => `cuda:${index}`);
  if (devices.length === 0) {
    return {
      status: "unavailable",
      detail: "no GPU is visible",
      fix: "unset CUDA_VISIBLE_DEVICES, or list a GPU in it",
    };
  }
  for (const device of devices) {
    const finding = await tryBackend({ device });
    if (finding.status === "ok") continue;
    if (device === devices[0]) return finding;
    // The first GPU worked, so the software is there and this GPU is at fault.
    return {
      status: "broken",
      detail: `${device}: ${finding.detail}`,
      fix: "check that GPU with nvidia-smi, or leave it out of CUDA_VISIBLE_DEVICES",
    };
  }
  return { status: "ok", detail: `right answers on ${devices.join(", ")}` };
}

async function checkBackend(backend: Backend, kernel?: KernelName): Promise<Finding> {
  const runs = (format: string): boolean => !kernel || kernelRuns(kernel, format);
  const floats = floatFormats.filter(runs);
  // The other backends widen quantised weights as they load, so only the native one has kernels for them.
  const quantized = backend.name === "native" ? quantizedFormats.filter(runs) : [];
  const kernels = new Set([
    ...(await checkAnswers(backend, floats)),
    ...(await checkQuantizedAnswers(backend, quantized)),
  ]);
  const quantizedNames = quantized.length > 1 ? [`${quantized.length} quantised formats`] : quantized;
  const detail = `right answers in ${[...floats, ...quantizedNames].join(", ")}`;
  return { status: "ok", detail: kernel ? detail : `${detail}, with ${[...kernels].join(", ")}` };
}

async function tryBackend(options: BackendOptions): Promise<Finding> {
  try {
    const backend = await openBackend({ ...options, computeThreads: COMPUTE_THREADS });
    return await checkBackend(backend, options.kernel).finally(() => backend.close());
  } catch (error) {
    const { status, detail, fix } = findingOfRefusal(error, ["backend-unavailable", "device-unavailable"]);
    // tfjs is broken, and not just absent, if it fails to start or if LLMKIT_TFJS_DIR names a folder without it.
    if (/did not load:|is not installed in/.test(detail)) return { status: "broken", detail };
    // The native and the cuda backend say exactly how to get what they lack. The catalog has the other fixes.
    const knowsFix = options.backend === "native" || options.device !== "cpu";
    return { status, detail, fix: knowsFix ? fix : undefined };
  }
}
