import { toFloat32 } from "@llmkit/tensor";
import { matrixShape, streamWeights, weightBytes } from "../weights.js";
import { joinInputs, splitOutputs } from "./float32-pass.js";
import type { TfjsProcess } from "./tfjs-process.js";
import type { Driver } from "./types.js";

/** tfjs has no 16-bit tensors: bf16 and fp16 weights are rounded, then stored and multiplied as fp32. */
export function tfjsDriver({ call, gpu, version, stop }: TfjsProcess, gpuIndex = 0): Driver {
  let loaded = 0;
  return {
    name: "tfjs",
    device: gpu ? `cuda:${gpuIndex}` : "cpu",
    // Loading holds two more copies of one matrix, which is a third of the weights.
    hostBytes: (shape) => weightBytes(shape, "fp32") * (gpu ? 1 : 5 / 3),
    async load(weights, signal) {
      const id = loaded++;
      for await (const { matrix, firstRow, rows } of streamWeights(weights, signal)) {
        const [height, width] = matrixShape(weights, matrix);
        await call("stageRows", height * width, firstRow * width, toFloat32(rows));
        if (firstRow + rows.shape[0] === height) await call("keepStaged", id, matrix, [height, width]);
      }
      return {
        kernel: `libtensorflow-${version}`,
        weightBytes: weightBytes(weights, "fp32"),
        async forward(inputs) {
          const { values, computeMs } = await call("forward", id, joinInputs(inputs), weights.hiddenSize);
          return { outputs: splitOutputs(values, inputs), computeMs };
        },
      };
    },
    close: stop,
  };
}
