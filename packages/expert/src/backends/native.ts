import { loadAddon, messageOf } from "@llmkit/system";
import { dtypes } from "@llmkit/tensor";
import { packageFolder } from "../assets.js";
import { ExpertError } from "../error.js";
import { matrices, streamWeights, weightBytes } from "../weights.js";
import type { Driver, KernelName } from "./types.js";

type Engine = { readonly brand: "engine" };

/** native/addon.cc. Dtypes, matrices, kernels and experts go by index. */
interface Addon {
  kernels(dtype: number): KernelName[];
  open(threads: number): Engine;
  addExpert(
    engine: Engine,
    dtype: number,
    kernel: number,
    hiddenSize: number,
    intermediateSize: number,
  ): number;
  setRows(engine: Engine, expert: number, matrix: number, firstRow: number, rows: Uint8Array): void;
  /** Resolves with the milliseconds it took. One call at a time. */
  forward(
    engine: Engine,
    expert: number,
    jobs: [dtype: number, input: Uint8Array, output: Uint8Array][],
  ): Promise<number>;
  close(engine: Engine): void;
}

export function loadNativeAddon(): Addon {
  try {
    return loadAddon(packageFolder, "expert");
  } catch (cause) {
    throw new ExpertError("backend-unavailable", messageOf(cause), { cause, option: "backend" });
  }
}

export function openNative(threads: number, wanted?: KernelName): Driver {
  const addon = loadNativeAddon();
  const engine = addon.open(threads);
  return {
    name: "native",
    device: "cpu",
    hostBytes: (shape) => weightBytes(shape),
    async load(weights, signal) {
      const dtype = dtypes.indexOf(weights.dtype);
      const kernels = addon.kernels(dtype);
      const kernel = wanted ?? kernels[0];
      if (!kernels.includes(kernel)) {
        const problem = `this CPU has no ${kernel} kernel for ${weights.dtype}; it can run ${kernels.join(", ")}`;
        throw new ExpertError("backend-unavailable", problem, { option: "kernel" });
      }
      const id = addon.addExpert(
        engine,
        dtype,
        kernels.indexOf(kernel),
        weights.hiddenSize,
        weights.intermediateSize,
      );
      for await (const { matrix, firstRow, rows } of streamWeights(weights, signal)) {
        addon.setRows(engine, id, matrices.indexOf(matrix), firstRow, rows.data);
      }
      return {
        kernel,
        weightBytes: weightBytes(weights),
        async forward(inputs) {
          // Not zeroed: the pass writes every byte.
          const outputs = inputs.map((input) => ({
            ...input,
            data: new Uint8Array(Buffer.allocUnsafeSlow(input.data.length).buffer),
          }));
          const computeMs = await addon.forward(
            engine,
            id,
            inputs.map((input, i) => [dtypes.indexOf(input.dtype), input.data, outputs[i].data]),
          );
          return { outputs, computeMs };
        },
      };
    },
    close: async () => addon.close(engine),
  };
}
