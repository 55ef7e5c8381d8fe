// The tfjs backend: TensorFlow in a child process, on a GPU or the CPU.
// tfjs has no narrow tensors, so weights are rounded to their format, then stored and multiplied as fp32.
import { SILU } from "../activation.js";
import { matrixShape, weightBytes } from "../shape.js";
import { streamWeights } from "../weights.js";
import type { Driver } from "./driver.js";
import { type ComputeWave, runInFloat32 } from "./float32-pass.js";
import type { TfjsProcess } from "./tfjs-process.js";

/** Loading holds two more copies of one matrix, which is a third of an expert. */
const EXPERTS_WHILE_LOADING = 2 / 3;

export function tfjsDriver({ call, usesGpu, version, stop }: TfjsProcess, gpuIndex = 0): Driver {
  let nextNumber = 0;

  const computeWave: ComputeWave = async (batches, tokens) => {
    const sent = performance.now();
    const { outputs, computeMs } = await call("forward", batches, tokens);
    return { outputs, overheadMs: performance.now() - sent - computeMs };
  };

  return {
    name: "tfjs",
    device: usesGpu ? `cuda:${gpuIndex}` : "cpu",
    hostBytes(shape, count) {
      // Weights for a GPU only pass through host memory, one expert at a time.
      const expertsOnHost = usesGpu ? 1 : count + EXPERTS_WHILE_LOADING;
      return expertsOnHost * weightBytes(shape, "fp32");
    },
    async load(weights, signal) {
      const number = nextNumber++;
      await call("addExpert", number, weights.activation ?? SILU);
      for await (const { matrix, firstRow, rows, decode } of streamWeights(weights, signal)) {
        const [matrixRows, columns] = matrixShape(weights, matrix);
        await call("stageRows", matrixRows * columns, firstRow * columns, decode());
        const isLastPiece = firstRow + rows === matrixRows;
        if (isLastPiece)
          await call("keepStaged", number, matrix, [matrixRows, columns], weights.biases?.[matrix]);
      }
      return { number, kernel: `libtensorflow-${version}`, weightBytes: weightBytes(weights, "fp32") };
    },
    forward: (jobs, signal) => runInFloat32(jobs, computeWave, signal),
    close: stop,
  };
}
