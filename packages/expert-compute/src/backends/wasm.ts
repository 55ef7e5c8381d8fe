// The wasm backend: WebAssembly SIMD in worker threads, with every weight format held as fp32.
// Each worker takes a slice of an expert's neurons through all three matrices. The workers need nothing from each
// other, and the output is the sum of their shares.
import { Worker } from "node:worker_threads";
import { messageOf } from "@llmkit/core";
import { builtFile } from "../assets.js";
import { ExpertError } from "../error.js";
import { weightBytes } from "../shape.js";
import { type ExpertWeights, streamWeights, type WeightPiece } from "../weights.js";
import type { Driver } from "./driver.js";
import { type ComputeWave, runInFloat32 } from "./float32-pass.js";
import { connectRemote, type Remote } from "./remote.js";
import type { SliceShape, WasmWorker } from "./wasm-worker.js";

/** The neurons from `start` up to `end`, and the worker that holds them. */
interface NeuronSlice {
  call: Remote<WasmWorker>;
  start: number;
  end: number;
}

export async function openWasm(threads: number): Promise<Driver> {
  const workers = Array.from({ length: threads }, startWorker);
  const calls = workers.map(connectWorker);

  async function close(): Promise<void> {
    await Promise.all(workers.map((worker) => worker.terminate()));
  }

  try {
    await Promise.all(calls.map((call) => call("ready")));
  } catch (cause) {
    await close();
    const message = `the wasm backend did not start: ${messageOf(cause)}`;
    throw new ExpertError("backend-unavailable", message, { cause, option: "backend" });
  }

  const computeWave: ComputeWave = async (batches, tokens) => {
    const [outputs, ...otherShares] = await Promise.all(
      calls.map((call) => call("forward", batches, tokens)),
    );
    for (const share of otherShares) {
      for (let i = 0; i < outputs.length; i++) outputs[i] += share[i];
    }
    return { outputs };
  };

  let nextNumber = 0;
  return {
    name: "wasm",
    device: "cpu",
    hostBytes: (shape, count) => count * weightBytes(shape, "fp32"),
    async load(weights, signal) {
      const number = nextNumber++;
      const slices = sliceNeurons(weights.intermediateSize, calls);
      await Promise.all(slices.map((slice) => slice.call("addSlice", number, shapeOfSlice(weights, slice))));
      for await (const piece of streamWeights(weights, signal)) {
        const values = piece.decode();
        await Promise.all(slices.map((slice) => sendShare(number, slice, piece, values)));
      }
      return { number, kernel: "simd128", weightBytes: weightBytes(weights, "fp32") };
    },
    forward: (jobs, signal) => runInFloat32(jobs, computeWave, signal),
    close,
  };
}

function startWorker(): Worker {
  return new Worker(builtFile("wasm-worker.js"), { workerData: builtFile("kernel.wasm"), execArgv: [] });
}

function connectWorker(worker: Worker): Remote<WasmWorker> {
  return connectRemote<WasmWorker>(
    worker,
    (request) => worker.postMessage(request),
    (reason) => `a worker ended: ${reason}`,
  );
}

/** Splits the neurons evenly. With fewer neurons than workers, some workers get no slice. */
function sliceNeurons(neurons: number, calls: readonly Remote<WasmWorker>[]): NeuronSlice[] {
  const startOf = (worker: number): number => Math.ceil((neurons * worker) / calls.length);
  return calls
    .map((call, worker) => ({ call, start: startOf(worker), end: startOf(worker + 1) }))
    .filter(({ start, end }) => end > start);
}

function shapeOfSlice(
  { hiddenSize, activation, biases }: ExpertWeights,
  { start, end }: NeuronSlice,
): SliceShape {
  return {
    hiddenSize,
    neurons: end - start,
    activation,
    gateBias: biases?.gate?.slice(start, end),
    upBias: biases?.up?.slice(start, end),
    // The slices' outputs are summed, so only one of them adds this.
    downBias: start === 0 ? biases?.down : undefined,
  };
}

/** Sends a worker its part of a piece. A neuron is a row of gate and up, and a column of down. */
async function sendShare(
  expert: number,
  slice: NeuronSlice,
  piece: WeightPiece,
  values: Float32Array,
): Promise<void> {
  const { call, start, end } = slice;
  const { matrix, firstRow, rows, columns } = piece;
  if (matrix === "down") {
    const width = end - start;
    const share = new Float32Array(rows * width);
    for (let row = 0; row < rows; row++) {
      share.set(values.subarray(row * columns + start, row * columns + end), row * width);
    }
    return call("setRows", expert, matrix, firstRow, share);
  }

  const fromRow = Math.max(start, firstRow);
  const toRow = Math.min(end, firstRow + rows);
  if (toRow <= fromRow) return;
  const share = values.slice((fromRow - firstRow) * columns, (toRow - firstRow) * columns);
  return call("setRows", expert, matrix, fromRow - start, share);
}
