// Holds a slice of each expert's neurons, and computes their share of the output.
import { readFileSync } from "node:fs";
import { parentPort, workerData } from "node:worker_threads";
import type { MatrixName } from "../weights.js";
import type { Group } from "./float32-pass.js";
import { serveRemote } from "./remote.js";

/** assembly/kernel.ts */
interface Kernel {
  memory: { buffer: ArrayBuffer; grow(pages: number): number };
  packColumn(matrix: number, depth: number, column: number, weights: number): void;
  multiply(x: number, rows: number, depth: number, matrix: number, panels: number, sums: number): void;
  activate(gate: number, up: number, count: number): void;
}

declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: Kernel };
};

const PAGE = 65_536;
const PANEL = 8;
// Keeps a chunk's activations in L2.
const CHUNK_ROWS = 32;

const kernel = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(workerData))).exports;
const floatsAt = (address: number, count: number) => new Float32Array(kernel.memory.buffer, address, count);
const padded = (count: number): number => Math.ceil(count / PANEL) * PANEL;

function allocate(floats: number): number {
  try {
    return kernel.memory.grow(Math.ceil((floats * 4) / PAGE)) * PAGE;
  } catch {
    const problem = "a WebAssembly thread holds at most 4 GiB of weights; use more compute threads";
    throw Object.assign(new Error(problem), { code: "ENOMEM" });
  }
}

/** Slices of one size share it. */
const scratches = new Map<string, { tokens: number; gateSums: number; upSums: number }>();

function createSlice(hidden: number, neurons: number) {
  const width = padded(neurons);
  const scratch = scratches.get(`${hidden} ${neurons}`) ?? {
    // The tokens on their way in, then their results.
    tokens: allocate(CHUNK_ROWS * padded(hidden)),
    gateSums: allocate(CHUNK_ROWS * width),
    upSums: allocate(CHUNK_ROWS * width),
  };
  scratches.set(`${hidden} ${neurons}`, scratch);
  const gate = allocate(width * (2 * hidden + padded(hidden)));
  return {
    hidden,
    neurons,
    gate,
    up: gate + 4 * width * hidden,
    down: gate + 8 * width * hidden,
    ...scratch,
  };
}

const slices = new Map<number, ReturnType<typeof createSlice>>();
const sliceOf = (id: number) => slices.get(id) as ReturnType<typeof createSlice>;

function runSlice(id: number, values: Float32Array): void {
  const { hidden, neurons, gate, up, down, tokens, gateSums, upSums } = sliceOf(id);
  const width = padded(neurons);
  for (let start = 0; start < values.length; start += CHUNK_ROWS * hidden) {
    const chunk = values.subarray(start, start + CHUNK_ROWS * hidden);
    const rows = chunk.length / hidden;
    floatsAt(tokens, chunk.length).set(chunk);
    kernel.multiply(tokens, rows, hidden, gate, width / PANEL, gateSums);
    kernel.multiply(tokens, rows, hidden, up, width / PANEL, upSums);
    kernel.activate(gateSums, upSums, rows * width);
    kernel.multiply(gateSums, rows, width, down, padded(hidden) / PANEL, tokens);
    for (let row = 0; row < rows; row++)
      chunk.set(floatsAt(tokens + row * padded(hidden) * 4, hidden), row * hidden);
  }
}

const api = {
  ready: (): boolean => true,

  addSlice(id: number, hidden: number, neurons: number): void {
    slices.set(id, createSlice(hidden, neurons));
  },

  /** Rows and columns count from the start of the slice. */
  setRows(id: number, matrix: MatrixName, firstRow: number, values: Float32Array): void {
    const slice = sliceOf(id);
    const [columns, depth, staging] =
      matrix === "down"
        ? [slice.neurons, padded(slice.neurons), slice.gateSums]
        : [slice.hidden, slice.hidden, slice.tokens];
    for (let row = 0; row * columns < values.length; row++) {
      // The padding may hold what another expert's pass left there.
      floatsAt(staging, depth)
        .fill(0, columns)
        .set(values.subarray(row * columns, (row + 1) * columns));
      kernel.packColumn(slice[matrix], depth, firstRow + row, staging);
    }
  },

  /** Replaces the tokens with this worker's share of their outputs. */
  forward(groups: Group[], values: Float32Array): Float32Array {
    let at = 0;
    for (const [id, floats] of groups) {
      // An expert with fewer neurons than there are workers leaves some without a slice.
      if (slices.has(id)) runSlice(id, values.subarray(at, at + floats));
      else values.fill(0, at, at + floats);
      at += floats;
    }
    return values;
  },
};

export type WasmWorker = typeof api;

if (parentPort) serveRemote(api, parentPort, (response) => parentPort?.postMessage(response));
