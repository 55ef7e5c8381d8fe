import { GIB, KIB, MIB } from "@llmkit/core";
import { SimulatorError } from "./error.js";
import type { SimulatorSettings } from "./settings.js";

function formatAsPyTorch(bytes: number): string {
  if (bytes > GIB) return `${(bytes / GIB).toFixed(2)} GiB`;
  if (bytes > MIB) return `${(bytes / MIB).toFixed(2)} MiB`;
  if (bytes > KIB) return `${(bytes / KIB).toFixed(2)} KiB`;
  return `${bytes} bytes`;
}

/** Allocates the weights, then the KV pool, and fails in PyTorch's words, which launchers look for. */
export function checkMemory(settings: SimulatorSettings): void {
  const { gpuMemoryBytes, weightsBytes, kvTokens, kvBytesPerToken } = settings;
  if (gpuMemoryBytes === undefined) return;
  const allocations = [
    { option: "weightsBytes", bytes: weightsBytes },
    { option: "kvTokens", bytes: kvTokens * kvBytesPerToken },
  ];
  let freeBytes = gpuMemoryBytes;
  for (const { option, bytes } of allocations) {
    if (bytes > freeBytes) {
      const message =
        `torch.OutOfMemoryError: CUDA out of memory. Tried to allocate ${formatAsPyTorch(bytes)}. ` +
        `GPU 0 has a total capacity of ${formatAsPyTorch(gpuMemoryBytes)} ` +
        `of which ${formatAsPyTorch(freeBytes)} is free.`;
      throw new SimulatorError("out-of-memory", message, { option });
    }
    freeBytes -= bytes;
  }
}
