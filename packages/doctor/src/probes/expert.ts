import { type BackendName, type BackendOptions, type KernelName, openBackend } from "@llmkit/expert-compute";
import { listGpus, visibleGpus } from "@llmkit/system";
import type { Finding, Task } from "../types.js";
import { checkAnswers } from "./known-answer.js";
import { refusal } from "./refusal.js";

/** `name` is a backend, a native kernel or `cuda`. */
export async function probeExpert({ name, scratch }: Task): Promise<Finding> {
  if (name === "cuda") return probeGpus();
  // Opening a backend asks nvidia-smi for the GPUs, and a hung one must not fail a check of the CPU.
  process.env.PATH = scratch;
  const isBackend = ["native", "wasm", "tfjs"].includes(name);
  return tryBackend({
    device: "cpu",
    ...(isBackend ? { backend: name as BackendName } : { kernel: name as KernelName }),
  });
}

async function probeGpus(): Promise<Finding> {
  const gpus = visibleGpus(await listGpus());
  if (gpus.length === 0)
    return {
      status: "unavailable",
      detail: "no GPU is visible",
      fix: "unset CUDA_VISIBLE_DEVICES, or list a GPU in it",
    };
  for (const index of gpus.keys()) {
    const finding = await tryBackend({ device: `cuda:${index}` });
    // Once one GPU works, the software is there.
    if (finding.status !== "ok")
      return index === 0
        ? finding
        : {
            status: "broken",
            detail: `cuda:${index}: ${finding.detail}`,
            fix: "check that GPU with nvidia-smi, or leave it out of CUDA_VISIBLE_DEVICES",
          };
  }
  return { status: "ok", detail: `right answers on ${gpus.map((_, index) => `cuda:${index}`).join(", ")}` };
}

async function tryBackend(options: BackendOptions): Promise<Finding> {
  try {
    const backend = await openBackend({ ...options, computeThreads: 2 });
    const dtypes =
      options.kernel === "avx512-bf16" ? (["bf16"] as const) : (["fp32", "bf16", "fp16"] as const);
    const kernels = await checkAnswers(backend, dtypes).finally(() => backend.close());
    return {
      status: "ok",
      detail: `right answers in ${dtypes.join(", ")}${options.kernel ? "" : `, with ${kernels.join(", ")}`}`,
    };
  } catch (error) {
    const { status, detail, fix } = refusal(error, ["backend-unavailable", "device-unavailable"]);
    // Installed, but it does not start.
    if (/did not load:|is not installed in/.test(detail)) return { status: "broken", detail };
    return { status, detail, fix: options.backend === "native" ? fix : undefined };
  }
}
