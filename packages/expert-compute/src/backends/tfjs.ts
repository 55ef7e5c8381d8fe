import { toFloat32 } from "@llmkit/tensor";
import { matrixShape, streamWeights, weightBytes } from "../weights.js";
import { runInFloat32 } from "./float32-pass.js";
import type { TfjsProcess } from "./tfjs-process.js";
import type { Driver } from "./types.js";

/** tfjs has no 16-bit tensors: bf16 and fp16 weights are rounded, then stored and multiplied as fp32. */
export function tfjsDriver({ call, gpu, version, stop }: TfjsProcess, gpuIndex = 0): Driver {
  let loaded = 0;
  return {
    name: "tfjs",
    device: gpu ? `cuda:${gpuIndex}` : "cpu",
    // Loading holds two more copies of one matrix, which is a third of the weights.
    hostBytes: (shape, count) => weightBytes(shape, "fp32") * (gpu ? 1 : count + 2 / 3),
    async load(weights, signal) {
      const number = loaded++;
      for await (const { matrix, firstRow, rows } of streamWeights(weights, signal)) {
        const [height, width] = matrixShape(weights, matrix);
        await call("stageRows", height * width, firstRow * width, toFloat32(rows));
        if (firstRow + rows.shape[0] === height) await call("keepStaged", number, matrix, [height, width]);
      }
      return { number, kernel: `libtensorflow-${version}`, weightBytes: weightBytes(weights, "fp32") };
    },
    forward: (work, signal) =>
      runInFloat32(
        work,
        async (groups, tokens) => {
          const sent = performance.now();
          const { values, computeMs } = await call("forward", groups, tokens);
          return { values, idleMs: performance.now() - sent - computeMs };
        },
        signal,
      ),
    close: stop,
  };
}
