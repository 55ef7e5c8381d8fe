// Runs TensorFlow in a process of its own: its calls block, and its device, threads and libraries are fixed
// by the environment it starts in.
import { createRequire } from "node:module";
import util from "node:util";
import type { MatrixName } from "../weights.js";
import type { ExpertBatch } from "./float32-pass.js";
import { serveRemote } from "./remote.js";

interface TfTensor {
  shape: number[];
  dataSync(): Float32Array;
  dispose(): void;
}

/** The part of @tensorflow/tfjs-node-gpu in use. It is an optional peer, so its own types may be absent. */
interface Tf {
  backend(): { isUsingGpuDevice: boolean; binding: { TF_Version: string } };
  memory(): { numTensors: number };
  tidy<T>(scope: () => T): T;
  tensor2d(values: Float32Array, shape: [number, number]): TfTensor;
  transpose(x: TfTensor): TfTensor;
  sigmoid(x: TfTensor): TfTensor;
  mul(a: TfTensor, b: TfTensor): TfTensor;
  matMul(a: TfTensor, b: TfTensor): TfTensor;
}

let tf: Tf;
const experts = new Map<number, Partial<Record<MatrixName, TfTensor>>>();
/** The matrix that is being loaded, which arrives a piece at a time. */
let staged = new Float32Array(0);

function runExpert(expert: number, tokens: Float32Array): TfTensor {
  const { gate, up, down } = experts.get(expert) as Record<MatrixName, TfTensor>;
  const [hiddenSize] = gate.shape;
  // Only a tensor leaves `tidy`, which would search every element of an array for tensors to keep.
  return tf.tidy(() => {
    const x = tf.tensor2d(tokens, [tokens.length / hiddenSize, hiddenSize]);
    const gated = tf.matMul(x, gate);
    const silu = tf.mul(gated, tf.sigmoid(gated));
    const neurons = tf.mul(silu, tf.matMul(x, up));
    return tf.matMul(neurons, down);
  });
}

const api = {
  open(packageFolder: string): { usesGpu: boolean; version: string } {
    // tfjs 4.22 calls these, which Node 23 removed.
    Object.assign(util, { isNullOrUndefined: (value: unknown) => value == null, isArray: Array.isArray });
    tf = createRequire(import.meta.url)(packageFolder);
    return { usesGpu: tf.backend().isUsingGpuDevice, version: tf.backend().binding.TF_Version };
  },

  stageRows(matrixFloats: number, offset: number, values: Float32Array): void {
    if (offset === 0) staged = new Float32Array(matrixFloats);
    staged.set(values, offset);
  },

  /** The transpose also moves the matrix to the device for good; a bare upload would be copied on every use. */
  keepStaged(expert: number, matrix: MatrixName, shape: [number, number]): void {
    const kept = tf.tidy(() => tf.transpose(tf.tensor2d(staged, shape)));
    experts.set(expert, { ...experts.get(expert), [matrix]: kept });
    staged = new Float32Array(0);
  },

  forward(batches: ExpertBatch[], tokens: Float32Array): { outputs: Float32Array; computeMs: number } {
    const started = performance.now();
    const results: TfTensor[] = [];
    try {
      let offset = 0;
      for (const { expert, floats } of batches) {
        results.push(runExpert(expert, tokens.subarray(offset, offset + floats)));
        offset += floats;
      }
      // Reading a result waits for the device, so none is read until all are under way.
      offset = 0;
      for (const [index, result] of results.entries()) {
        tokens.set(result.dataSync(), offset);
        offset += batches[index].floats;
      }
      return { outputs: tokens, computeMs: performance.now() - started };
    } finally {
      for (const result of results) result.dispose();
    }
  },

  /** Tests use this to find leaks. */
  countTensors: (): number => tf.memory().numTensors,
};

export type TfjsChild = typeof api;

// These signals often reach the whole process group, and the parent needs this process until it has drained.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => undefined);
// If the parent dies, this process ends at once, whatever TensorFlow's threads are doing.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
serveRemote(api, process, (response) => process.send?.(response));
