// Each worker takes a slice of the neurons through all three matrices, so they meet only to add their outputs.
import { Worker } from "node:worker_threads";
import { messageOf } from "@llmkit/core";
import { toFloat32 } from "@llmkit/tensor";
import { builtFile } from "../assets.js";
import { ExpertError } from "../error.js";
import { streamWeights, type WeightRows, weightBytes } from "../weights.js";
import { runInFloat32 } from "./float32-pass.js";
import { connectRemote, type Remote } from "./remote.js";
import type { Driver } from "./types.js";
import type { WasmWorker } from "./wasm-worker.js";

interface Slice {
  call: Remote<WasmWorker>;
  start: number;
  end: number;
}

export async function openWasm(threads: number): Promise<Driver> {
  const start = () =>
    new Worker(builtFile("wasm-worker.js"), { workerData: builtFile("kernel.wasm"), execArgv: [] });
  const workers = Array.from({ length: threads }, start);
  const calls = workers.map((worker) =>
    connectRemote<WasmWorker>(
      worker,
      (request) => worker.postMessage(request),
      (why) => `a worker ended: ${why}`,
    ),
  );
  const close = async (): Promise<void> =>
    void (await Promise.all(workers.map((worker) => worker.terminate())));
  await Promise.all(calls.map((call) => call("ready"))).catch(async (cause) => {
    await close();
    const problem = `the wasm backend did not start: ${messageOf(cause)}`;
    throw new ExpertError("backend-unavailable", problem, { cause, option: "backend" });
  });

  let loaded = 0;
  return {
    name: "wasm",
    device: "cpu",
    hostBytes: (shape, count) => count * weightBytes(shape, "fp32"),
    async load(weights, signal) {
      const id = loaded++;
      const edge = (index: number): number => Math.ceil((weights.intermediateSize * index) / threads);
      const slices = calls
        .map((call, index) => ({ call, start: edge(index), end: edge(index + 1) }))
        .filter(({ start, end }) => end > start);
      await Promise.all(
        slices.map(({ call, start, end }) => call("addSlice", id, weights.hiddenSize, end - start)),
      );
      for await (const piece of streamWeights(weights, signal)) {
        const values = toFloat32(piece.rows);
        await Promise.all(slices.map((slice) => sendShare(id, slice, piece, values)));
      }
      return { number: id, kernel: "simd128", weightBytes: weightBytes(weights, "fp32") };
    },
    forward: (work, signal) =>
      runInFloat32(
        work,
        async (groups, tokens) => {
          const [values, ...others] = await Promise.all(calls.map((call) => call("forward", groups, tokens)));
          for (const share of others) for (let i = 0; i < values.length; i++) values[i] += share[i];
          return { values };
        },
        signal,
      ),
    close,
  };
}

/** A slice owns rows of gate and up, and columns of down. */
async function sendShare(id: number, slice: Slice, piece: WeightRows, values: Float32Array): Promise<void> {
  const { call, start, end } = slice;
  const { matrix, firstRow } = piece;
  const [rows, columns] = piece.rows.shape;
  if (matrix === "down") {
    const share = new Float32Array(rows * (end - start));
    for (let row = 0; row < rows; row++) {
      share.set(values.subarray(row * columns + start, row * columns + end), row * (end - start));
    }
    return call("setRows", id, matrix, firstRow, share);
  }
  const from = Math.max(start, firstRow);
  const to = Math.min(end, firstRow + rows);
  if (to <= from) return;
  return call(
    "setRows",
    id,
    matrix,
    from - start,
    values.slice((from - firstRow) * columns, (to - firstRow) * columns),
  );
}
