// Runs TensorFlow in a process of its own: its calls block, and its device, threads and libraries are fixed
// by the environment it starts in.
import { createRequire } from "node:module";
import util from "node:util";
import type { MatrixName } from "../weights.js";
import type { Group } from "./float32-pass.js";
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
let staged = new Float32Array(0);

function runExpert(id: number, tokens: Float32Array): TfTensor {
  const { gate, up, down } = experts.get(id) as Record<MatrixName, TfTensor>;
  const [hiddenSize] = gate.shape;
  // Only a tensor leaves `tidy`, which would search every element of an array for tensors to keep.
  return tf.tidy(() => {
    const x = tf.tensor2d(tokens, [tokens.length / hiddenSize, hiddenSize]);
    const gated = tf.matMul(x, gate);
    return tf.matMul(tf.mul(tf.mul(gated, tf.sigmoid(gated)), tf.matMul(x, up)), down);
  });
}

const api = {
  open(packageFolder: string): { gpu: boolean; version: string } {
    // tfjs 4.22 calls these, which Node 23 removed.
    Object.assign(util, { isNullOrUndefined: (value: unknown) => value == null, isArray: Array.isArray });
    tf = createRequire(import.meta.url)(packageFolder);
    return { gpu: tf.backend().isUsingGpuDevice, version: tf.backend().binding.TF_Version };
  },

  stageRows(total: number, offset: number, values: Float32Array): void {
    if (offset === 0) staged = new Float32Array(total);
    staged.set(values, offset);
  },

  /** The transpose also moves the matrix to the device for good; a bare upload would be copied on every use. */
  keepStaged(id: number, matrix: MatrixName, shape: [number, number]): void {
    const kept = tf.tidy(() => tf.transpose(tf.tensor2d(staged, shape)));
    experts.set(id, { ...experts.get(id), [matrix]: kept });
    staged = new Float32Array(0);
  },

  forward(groups: Group[], tokens: Float32Array): { values: Float32Array; computeMs: number } {
    const started = performance.now();
    const outputs: TfTensor[] = [];
    try {
      let at = 0;
      for (const [id, floats] of groups) {
        outputs.push(runExpert(id, tokens.subarray(at, at + floats)));
        at += floats;
      }
      // Reading a result waits for the device, so none is read until all are under way.
      at = 0;
      for (const [index, output] of outputs.entries()) {
        tokens.set(output.dataSync(), at);
        at += groups[index][1];
      }
      return { values: tokens, computeMs: performance.now() - started };
    } finally {
      for (const output of outputs) output.dispose();
    }
  },

  countTensors: (): number => tf.memory().numTensors,
};

export type TfjsChild = typeof api;

// These often reach the whole process group, and the parent needs this process until it has drained.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => undefined);
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
serveRemote(api, process, (response) => process.send?.(response));
