// The cuda backend: cuBLAS on an NVIDIA GPU, with the kernels of native/cuda/ around its products.
// Float weights stay in their dtype, and the tokens and neurons are rounded to it, as in a serving engine.
import { join } from "node:path";
import { messageOf } from "@llmkit/core";
import { type DType, fromFloat32 } from "@llmkit/tensor";
import { SILU } from "../activation.js";
import { packageFolder } from "../assets.js";
import { ExpertError } from "../error.js";
import { requireGpuRoom } from "../memory.js";
import { matricesOf, matrixShape, weightBytes } from "../shape.js";
import { type ExpertWeights, formatOfStored, storedMatrixOf, streamWeights } from "../weights.js";
import { loadCudaLibraries } from "./cuda-libraries.js";
import type { Driver } from "./driver.js";
import { type CudaAddon, loadNativeAddon, type NativeEngine, runNativePass } from "./native-addon.js";

/** `gpuIndex` counts among the GPUs in CUDA_VISIBLE_DEVICES. Throws `backend-unavailable` with the cause. */
export async function openCuda(gpuIndex: number, signal?: AbortSignal): Promise<Driver> {
  const addon = loadNativeAddon().cuda;
  const engine = await openEngine(addon, gpuIndex, signal);
  const kernel = `cublas-${formatVersion(addon.cublasVersion(engine))}`;
  const device = `cuda:${gpuIndex}`;

  return {
    name: "cuda",
    device,
    cacheBytes: addon.cacheBytes(engine),
    // The weights only pass through host memory, a piece at a time.
    hostBytes: () => 0,
    checkDeviceRoom: (shape, count) => requireGpuRoom(shape, count, addon.freeBytes(engine), device),
    async load(weights, loadSignal) {
      const { hiddenSize, intermediateSize, activation = SILU } = weights;
      const dtype = heldDtype(weights);
      const biases = joinBiases(weights);
      const number = addon.addExpert(engine, { hiddenSize, intermediateSize, dtype, activation, biases });
      for await (const { matrix, firstRow, stored, decode } of streamWeights(weights, loadSignal)) {
        const rows = "dtype" in stored && stored.dtype === dtype ? stored : fromFloat32(decode(), dtype);
        addon.setRows(engine, number, matrix, firstRow, rows.data);
      }
      return { number, kernel, weightBytes: weightBytes(weights, dtype) };
    },
    forward: (jobs, passSignal) => runNativePass(addon, engine, jobs, passSignal),
    close: async () => addon.close(engine),
  };
}

async function openEngine(
  addon: CudaAddon,
  deviceIndex: number,
  signal?: AbortSignal,
): Promise<NativeEngine> {
  try {
    const libraries = await loadCudaLibraries(addon, signal);
    return addon.open({ ...libraries, deviceIndex, kernelFolder: join(packageFolder, "native", "cuda") });
  } catch (cause) {
    signal?.throwIfAborted();
    throw new ExpertError("backend-unavailable", messageOf(cause).trim(), { cause, option: "backend" });
  }
}

/** cuBLAS gives its version 13.1.0 as 130100. */
function formatVersion(version: number): string {
  const major = Math.floor(version / 10_000);
  const minor = Math.floor(version / 100) % 100;
  return `${major}.${minor}.${version % 100}`;
}

/** The dtype that all the matrices share. Quantised or mixed ones are widened to fp32, which holds any of them. */
function heldDtype(weights: ExpertWeights): DType {
  const [first, ...others] = matricesOf(weights).map((name) => formatOfStored(storedMatrixOf(weights, name)));
  return typeof first === "string" && others.every((format) => format === first) ? first : "fp32";
}

/** The biases of each matrix in a row, with zeros for a matrix that has none. Empty if none has any. */
function joinBiases(weights: ExpertWeights): Float32Array {
  const names = matricesOf(weights);
  if (!names.some((name) => weights.biases?.[name])) return new Float32Array(0);
  const biases = names.map(
    (name) => weights.biases?.[name] ?? new Float32Array(matrixShape(weights, name)[0]),
  );
  return Float32Array.from(biases.flatMap((values) => [...values]));
}
