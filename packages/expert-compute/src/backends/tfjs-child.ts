// Runs TensorFlow in a process of its own: its calls block, and its device, threads and libraries are fixed
// by the environment it starts in.
import { createRequire } from "node:module";
import util from "node:util";
import { type Activation, GELU_CUBIC, GELU_FACTOR, SILU } from "../activation.js";
import type { MatrixName } from "../shape.js";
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
  tanh(x: TfTensor): TfTensor;
  add(a: TfTensor, b: TfTensor | number): TfTensor;
  mul(a: TfTensor, b: TfTensor | number): TfTensor;
  minimum(a: TfTensor, b: number): TfTensor;
  maximum(a: TfTensor, b: number): TfTensor;
  matMul(a: TfTensor, b: TfTensor): TfTensor;
}

interface Projection {
  /** In `[in, out]` order. */
  weights: TfTensor;
  bias?: TfTensor;
}

interface TfExpert extends Partial<Record<MatrixName, Projection>> {
  activation: Activation;
}

let tf: Tf;
const experts = new Map<number, TfExpert>();
/** The matrix that is being loaded, which arrives a piece at a time. */
let staged = new Float32Array(0);

function project(x: TfTensor, { weights, bias }: Projection): TfTensor {
  const sums = tf.matMul(x, weights);
  return bias ? tf.add(sums, bias) : sums;
}

function softClamp(x: TfTensor, limit?: number): TfTensor {
  return limit === undefined ? x : tf.mul(tf.tanh(tf.mul(x, 1 / limit)), limit);
}

/** activation.ts gives the formulas. */
function neuronsOf(
  { kind, gateLimit, upLimit, alpha = 1 }: Activation,
  gate: TfTensor,
  up: TfTensor,
): TfTensor {
  const clampGate = (): TfTensor => (gateLimit === undefined ? gate : tf.minimum(gate, gateLimit));
  const clampUp = (): TfTensor =>
    upLimit === undefined ? up : tf.maximum(tf.minimum(up, upLimit), -upLimit);
  switch (kind) {
    case "silu": {
      const clamped = clampGate();
      return tf.mul(tf.mul(clamped, tf.sigmoid(clamped)), clampUp());
    }
    case "swiglu-oai": {
      const clamped = clampGate();
      return tf.mul(tf.mul(clamped, tf.sigmoid(tf.mul(clamped, alpha))), tf.add(clampUp(), 1));
    }
    case "gelu-tanh": {
      const inner = tf.add(gate, tf.mul(tf.mul(tf.mul(gate, gate), gate), GELU_CUBIC));
      return tf.mul(tf.mul(gate, tf.sigmoid(tf.mul(inner, 2 * GELU_FACTOR))), up);
    }
    case "situ":
      return tf.mul(tf.mul(softClamp(gate, gateLimit), tf.sigmoid(gate)), softClamp(up, upLimit));
    case "relu2": {
      const positive = tf.maximum(up, 0);
      return tf.mul(positive, positive);
    }
  }
}

function runExpert({ activation, gate, up, down }: TfExpert, tokens: Float32Array): TfTensor {
  const [hiddenSize] = (up as Projection).weights.shape;
  // Only a tensor leaves `tidy`, which would search every element of an array for tensors to keep.
  return tf.tidy(() => {
    const x = tf.tensor2d(tokens, [tokens.length / hiddenSize, hiddenSize]);
    const upSums = project(x, up as Projection);
    const gateSums = gate ? project(x, gate) : upSums;
    return project(neuronsOf(activation, gateSums, upSums), down as Projection);
  });
}

/** A GPU can be found and still fail at its first kernel, as when CUDA's libdevice is missing. */
function runSmallPass(): void {
  const output = tf.tidy(() => {
    const identity = { weights: tf.tensor2d(Float32Array.of(1, 0, 0, 1), [2, 2]) };
    return runExpert(
      { activation: SILU, gate: identity, up: identity, down: identity },
      Float32Array.of(1, 0),
    );
  });
  const [value] = output.dataSync();
  output.dispose();
  const siluOfOne = 1 / (1 + Math.exp(-1));
  if (!(Math.abs(value - siluOfOne) < 1e-4)) throw new Error(`a small pass gave ${value}, not ${siluOfOne}`);
}

const api = {
  open(packageFolder: string): { usesGpu: boolean; version: string } {
    // tfjs 4.22 calls these, which Node 23 removed.
    Object.assign(util, { isNullOrUndefined: (value: unknown) => value == null, isArray: Array.isArray });
    tf = createRequire(import.meta.url)(packageFolder);
    runSmallPass();
    return { usesGpu: tf.backend().isUsingGpuDevice, version: tf.backend().binding.TF_Version };
  },

  addExpert(expert: number, activation: Activation): void {
    experts.set(expert, { activation });
  },

  stageRows(matrixFloats: number, offset: number, values: Float32Array): void {
    if (offset === 0) staged = new Float32Array(matrixFloats);
    staged.set(values, offset);
  },

  /** The transpose also moves the matrix to the device for good; a bare upload would be copied on every use. */
  keepStaged(expert: number, matrix: MatrixName, shape: [number, number], bias?: Float32Array): void {
    const keep = (values: Float32Array, valuesShape: [number, number]): TfTensor =>
      tf.tidy(() => tf.transpose(tf.tensor2d(values, valuesShape)));
    const held = experts.get(expert) as TfExpert;
    held[matrix] = { weights: keep(staged, shape), bias: bias && keep(bias, [bias.length, 1]) };
    staged = new Float32Array(0);
  },

  forward(batches: ExpertBatch[], tokens: Float32Array): { outputs: Float32Array; computeMs: number } {
    const started = performance.now();
    const results: TfTensor[] = [];
    try {
      let offset = 0;
      for (const { expert, floats } of batches) {
        results.push(runExpert(experts.get(expert) as TfExpert, tokens.subarray(offset, offset + floats)));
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
