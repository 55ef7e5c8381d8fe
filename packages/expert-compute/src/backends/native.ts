// The native backend: the C++ kernels of native/, which keep the weights in their own format.
import { ExpertError } from "../error.js";
import type { WeightFormat } from "../weight-format.js";
import { streamWeights, weightBytes } from "../weights.js";
import type { Driver, DriverJob } from "./driver.js";
import type { KernelName } from "./names.js";
import { loadNativeAddon, type NativeJob } from "./native-addon.js";
import type { NumaPlacement } from "./settings.js";

const NO_ROUTING_WEIGHTS = new Float32Array(0);

/** Without `namedKernel`, each expert gets the fastest kernel for its weight format. */
export function openNative(threads: number, namedKernel?: KernelName, placement?: NumaPlacement): Driver {
  const addon = loadNativeAddon();
  const engine = addon.open(threads, Int32Array.from(placement?.cpus ?? []), placement?.node ?? 0);
  const cancel = (): void => addon.cancel(engine);

  function chooseKernel(format: WeightFormat): KernelName {
    const kernels = addon.kernels(format);
    const kernel = namedKernel ?? kernels[0];
    if (kernels.includes(kernel)) return kernel;
    const message = `this CPU has no ${kernel} kernel for ${format}; it can run ${kernels.join(", ")}`;
    throw new ExpertError("backend-unavailable", message, { option: "kernel" });
  }

  return {
    name: "native",
    device: "cpu",
    hostBytes: (shape, count) => count * weightBytes(shape),
    async load(weights, signal) {
      const { dtype: format, hiddenSize, intermediateSize } = weights;
      const kernel = chooseKernel(format);
      const number = addon.addExpert(engine, format, kernel, hiddenSize, intermediateSize);
      for await (const { matrix, firstRow, bytes } of streamWeights(weights, signal)) {
        addon.setRows(engine, number, matrix, firstRow, bytes);
      }
      return { number, kernel, weightBytes: weightBytes(weights) };
    },
    forward(jobs, signal) {
      const pass = addon.forward(engine, jobs.map(toNativeJob));
      signal?.addEventListener("abort", cancel);
      return pass.finally(() => signal?.removeEventListener("abort", cancel));
    },
    close: async () => addon.close(engine),
  };
}

function toNativeJob({ input, output, slots, weights = NO_ROUTING_WEIGHTS }: DriverJob): NativeJob {
  const hiddenSize = input.shape[input.shape.length - 1];
  return [input.dtype, hiddenSize, input.data, output.data, slots, weights];
}
