// The native backend: the C++ kernels of native/, which keep the weights in their own format.

import { SILU } from "../activation.js";
import { ExpertError } from "../error.js";
import { type MatrixName, matricesOf, matrixShape, nameOfFormat, weightBytes } from "../shape.js";
import { type ExpertWeights, formatOfStored, storedMatrixOf, streamWeights } from "../weights.js";
import type { Driver } from "./driver.js";
import type { KernelName } from "./names.js";
import { loadNativeAddon, type NativeExpert, type NativeMatrix, runNativePass } from "./native-addon.js";
import type { NumaPlacement } from "./settings.js";

/** Without `namedKernel`, each matrix gets the fastest kernel for its weight format. */
export function openNative(threads: number, namedKernel?: KernelName, placement?: NumaPlacement): Driver {
  const addon = loadNativeAddon();
  const engine = addon.open(threads, Int32Array.from(placement?.cpus ?? []), placement?.node ?? 0);

  function describeMatrix(weights: ExpertWeights, name: MatrixName): NativeMatrix {
    const stored = storedMatrixOf(weights, name);
    const matrix: NativeMatrix =
      "layout" in stored
        ? {
            ...stored.layout,
            weightType: stored.layout.codeType,
            factor: stored.factor,
            inputOrder: stored.inputOrder,
          }
        : { weightType: stored.dtype };
    const [, columns] = matrixShape(weights, name);
    const kernels = addon.kernels(matrix, columns);
    const kernel = namedKernel ?? kernels[0];
    if (kernels.includes(kernel)) return { ...matrix, kernel, bias: weights.biases?.[name] };
    const format = nameOfFormat(formatOfStored(stored));
    const message = `this CPU has no ${kernel} kernel for ${format}; it can run ${kernels.join(", ")}`;
    throw new ExpertError("backend-unavailable", message, { option: "kernel" });
  }

  return {
    name: "native",
    device: "cpu",
    hostBytes: (shape, count) => count * weightBytes(shape),
    async load(weights, signal) {
      const { hiddenSize, intermediateSize, activation = SILU } = weights;
      const expert: NativeExpert = { hiddenSize, intermediateSize, activation };
      for (const matrix of matricesOf(weights)) expert[matrix] = describeMatrix(weights, matrix);
      const number = addon.addExpert(engine, expert);
      for await (const { matrix, firstRow, stored } of streamWeights(weights, signal)) {
        const rows = "codes" in stored ? { ...stored, weights: stored.codes } : { weights: stored.data };
        addon.setRows(engine, number, matrix, firstRow, rows);
      }
      const kernels = new Set(matricesOf(weights).map((matrix) => expert[matrix]?.kernel));
      return { number, kernel: [...kernels].join("+"), weightBytes: weightBytes(weights) };
    },
    forward: (jobs, signal) => runNativePass(addon, engine, jobs, signal),
    close: async () => addon.close(engine),
  };
}
