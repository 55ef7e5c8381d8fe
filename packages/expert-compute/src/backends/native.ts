import { messageOf } from "@llmkit/core";
import { loadAddon } from "@llmkit/system";
import { dtypes } from "@llmkit/tensor";
import { packageFolder } from "../assets.js";
import { ExpertError } from "../error.js";
import { matrices, streamWeights, weightBytes } from "../weights.js";
import type { Driver, KernelName } from "./types.js";

type Engine = { readonly brand: "engine" };

/** native/addon.cc. Dtypes, matrices, kernels and experts go by index. */
interface Addon {
  kernels(dtype: number): KernelName[];
  /** The node counts only where there are CPUs. */
  open(threads: number, cpus: Int32Array, node: number): Engine;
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
    jobs: [
      dtype: number,
      hiddenSize: number,
      input: Uint8Array,
      output: Uint8Array,
      slots: Int32Array,
      weights: Float32Array,
    ][],
  ): Promise<number>;
  cancel(engine: Engine): void;
  close(engine: Engine): void;
}

export function loadNativeAddon(): Addon {
  try {
    return loadAddon(packageFolder, "expert-compute");
  } catch (cause) {
    throw new ExpertError("backend-unavailable", messageOf(cause), { cause, option: "backend" });
  }
}

export interface Placement {
  node: number;
  cpus: number[];
}

const UNWEIGHTED = new Float32Array(0);

export function openNative(threads: number, wanted?: KernelName, placement?: Placement): Driver {
  const addon = loadNativeAddon();
  const engine = addon.open(threads, Int32Array.from(placement?.cpus ?? []), placement?.node ?? 0);
  const cancel = (): void => addon.cancel(engine);
  return {
    name: "native",
    device: "cpu",
    hostBytes: (shape, count) => count * weightBytes(shape),
    async load(weights, signal) {
      const dtype = dtypes.indexOf(weights.dtype);
      const kernels = addon.kernels(dtype);
      const kernel = wanted ?? kernels[0];
      if (!kernels.includes(kernel)) {
        const problem = `this CPU has no ${kernel} kernel for ${weights.dtype}; it can run ${kernels.join(", ")}`;
        throw new ExpertError("backend-unavailable", problem, { option: "kernel" });
      }
      const number = addon.addExpert(
        engine,
        dtype,
        kernels.indexOf(kernel),
        weights.hiddenSize,
        weights.intermediateSize,
      );
      for await (const { matrix, firstRow, rows } of streamWeights(weights, signal)) {
        addon.setRows(engine, number, matrices.indexOf(matrix), firstRow, rows.data);
      }
      return { number, kernel, weightBytes: weightBytes(weights) };
    },
    forward(work, signal) {
      const pass = addon.forward(
        engine,
        work.map(({ input: { dtype, shape, data }, output, slots, weights = UNWEIGHTED }) => [
          ...([dtypes.indexOf(dtype), shape[shape.length - 1]] as const),
          ...([data, output.data, slots, weights] as const),
        ]),
      );
      signal?.addEventListener("abort", cancel);
      return pass.finally(() => signal?.removeEventListener("abort", cancel));
    },
    close: async () => addon.close(engine),
  };
}
