import { SimulatorError } from "./error.js";
import type { Settings } from "./settings.js";

function asPyTorchPrints(bytes: number): string {
  const power = [3, 2, 1].find((each) => bytes > 1024 ** each);
  return power ? `${(bytes / 1024 ** power).toFixed(2)} ${" KMG"[power]}iB` : `${bytes} bytes`;
}

/** Allocates the weights, then the KV pool, and fails in PyTorch's words, which launchers look for. */
export function checkMemory({ gpuMemoryBytes, weightsBytes, kvTokens, kvBytesPerToken }: Settings): void {
  if (gpuMemoryBytes === undefined) return;
  let free = gpuMemoryBytes;
  for (const [option, bytes] of Object.entries({ weightsBytes, kvTokens: kvTokens * kvBytesPerToken })) {
    if (bytes > free) {
      const [wanted, total, left] = [bytes, gpuMemoryBytes, free].map(asPyTorchPrints);
      const message = `torch.OutOfMemoryError: CUDA out of memory. Tried to allocate ${wanted}. GPU 0 has a total capacity of ${total} of which ${left} is free.`;
      throw new SimulatorError("out-of-memory", message, { option });
    }
    free -= bytes;
  }
}
