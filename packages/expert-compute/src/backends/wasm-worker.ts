// A worker thread of the wasm backend. It holds a slice of each expert's neurons, and computes their share of the
// output. Addresses are byte offsets into the kernel's memory, which only grows.
import { readFileSync } from "node:fs";
import { parentPort, workerData } from "node:worker_threads";
import { type Activation, activate } from "../activation.js";
import type { MatrixName } from "../shape.js";
import type { ExpertBatch } from "./float32-pass.js";
import { serveRemote } from "./remote.js";

/** The exports of assembly/kernel.ts. */
interface WasmKernel {
  memory: { buffer: ArrayBuffer; grow(pages: number): number };
  packColumn(matrix: number, depth: number, column: number, weights: number): void;
  multiply(x: number, rows: number, depth: number, matrix: number, panels: number, sums: number): void;
  activate(gate: number, up: number, count: number): void;
}

declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object) => { exports: WasmKernel };
};

/** The addresses of the buffers that one chunk of tokens goes through. */
interface ScratchBuffers {
  /** It holds the tokens on their way in, and then their results. */
  tokens: number;
  gateSums: number;
  upSums: number;
}

export interface SliceShape {
  hiddenSize: number;
  neurons: number;
  /** Absent for plain SiLU. */
  activation?: Activation;
  gateBias?: Float32Array;
  upBias?: Float32Array;
  downBias?: Float32Array;
}

interface ExpertSlice extends SliceShape {
  /** The address of each packed matrix. */
  matrices: Record<MatrixName, number>;
  scratch: ScratchBuffers;
}

const WASM_PAGE_BYTES = 65_536;
const FLOAT_BYTES = 4;
/** The outputs in one of the kernel's panels. */
const PANEL_WIDTH = 8;
/** Tokens are computed this many at a time, which keeps their activations in L2. */
const CHUNK_ROWS = 32;

const kernel = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(workerData))).exports;
const slices = new Map<number, ExpertSlice>();
/** Slices of one size share their scratch buffers. */
const scratchBySize = new Map<string, ScratchBuffers>();

/** A view must be made anew for each use, because growing the memory detaches the old buffer. */
function floatsAt(address: number, count: number): Float32Array {
  return new Float32Array(kernel.memory.buffer, address, count);
}

function padToPanels(outputs: number): number {
  return Math.ceil(outputs / PANEL_WIDTH) * PANEL_WIDTH;
}

/** Returns the address of that many zeros. */
function allocate(floats: number): number {
  try {
    const firstPage = kernel.memory.grow(Math.ceil((floats * FLOAT_BYTES) / WASM_PAGE_BYTES));
    return firstPage * WASM_PAGE_BYTES;
  } catch {
    const message = "a WebAssembly thread holds at most 4 GiB of weights; use more compute threads";
    throw Object.assign(new Error(message), { code: "ENOMEM" });
  }
}

function scratchFor(hiddenSize: number, neurons: number): ScratchBuffers {
  const size = `${hiddenSize} x ${neurons}`;
  const scratch = scratchBySize.get(size) ?? {
    tokens: allocate(CHUNK_ROWS * padToPanels(hiddenSize)),
    gateSums: allocate(CHUNK_ROWS * padToPanels(neurons)),
    upSums: allocate(CHUNK_ROWS * padToPanels(neurons)),
  };
  scratchBySize.set(size, scratch);
  return scratch;
}

function createSlice(shape: SliceShape): ExpertSlice {
  const { hiddenSize, neurons } = shape;
  const scratch = scratchFor(hiddenSize, neurons);
  const gateFloats = padToPanels(neurons) * hiddenSize;
  const downFloats = padToPanels(neurons) * padToPanels(hiddenSize);
  // Without a gate, that matrix's address is never used.
  const up = allocate((hasGate(shape) ? 2 : 1) * gateFloats + downFloats);
  const down = up + gateFloats * FLOAT_BYTES;
  const gate = down + downFloats * FLOAT_BYTES;
  return { ...shape, matrices: { gate, up, down }, scratch };
}

function hasGate({ activation }: SliceShape): boolean {
  return activation?.kind !== "relu2";
}

function addBias(address: number, rows: number, stride: number, bias?: Float32Array): void {
  if (!bias) return;
  const sums = floatsAt(address, rows * stride);
  for (let row = 0; row < rows; row++) {
    for (let i = 0; i < bias.length; i++) sums[row * stride + i] += bias[i];
  }
}

/** Leaves the neurons in place of gate's sums. The kernel has only SiLU, and the others are rare. */
function activateSums({ activation, scratch }: ExpertSlice, count: number): void {
  if (!activation) {
    kernel.activate(scratch.gateSums, scratch.upSums, count);
    return;
  }
  const gate = floatsAt(scratch.gateSums, count);
  const up = floatsAt(scratch.upSums, count);
  for (let i = 0; i < count; i++) gate[i] = activate(activation, gate[i], up[i]);
}

/** Replaces the tokens in `values` with the slice's share of their outputs. */
function runSlice(slice: ExpertSlice, values: Float32Array): void {
  const { hiddenSize, neurons, matrices, scratch } = slice;
  const { tokens, gateSums, upSums } = scratch;
  const paddedNeurons = padToPanels(neurons);
  const paddedHidden = padToPanels(hiddenSize);
  for (let start = 0; start < values.length; start += CHUNK_ROWS * hiddenSize) {
    const chunk = values.subarray(start, start + CHUNK_ROWS * hiddenSize);
    const rows = chunk.length / hiddenSize;
    floatsAt(tokens, chunk.length).set(chunk);
    if (hasGate(slice))
      kernel.multiply(tokens, rows, hiddenSize, matrices.gate, paddedNeurons / PANEL_WIDTH, gateSums);
    kernel.multiply(tokens, rows, hiddenSize, matrices.up, paddedNeurons / PANEL_WIDTH, upSums);
    addBias(gateSums, rows, paddedNeurons, slice.gateBias);
    addBias(upSums, rows, paddedNeurons, slice.upBias);
    activateSums(slice, rows * paddedNeurons);
    kernel.multiply(gateSums, rows, paddedNeurons, matrices.down, paddedHidden / PANEL_WIDTH, tokens);
    addBias(tokens, rows, paddedHidden, slice.downBias);
    for (let row = 0; row < rows; row++) {
      chunk.set(floatsAt(tokens + row * paddedHidden * FLOAT_BYTES, hiddenSize), row * hiddenSize);
    }
  }
}

const api = {
  ready: (): boolean => true,

  addSlice(expert: number, shape: SliceShape): void {
    slices.set(expert, createSlice(shape));
  },

  /** Rows and columns count from the start of the slice. */
  setRows(expert: number, matrix: MatrixName, firstRow: number, values: Float32Array): void {
    const { hiddenSize, neurons, matrices, scratch } = slices.get(expert) as ExpertSlice;
    const columns = matrix === "down" ? neurons : hiddenSize;
    const depth = matrix === "down" ? padToPanels(neurons) : hiddenSize;
    // Each row passes through the scratch buffer that holds this matrix's input in a pass, since that is long enough.
    const staging = matrix === "down" ? scratch.gateSums : scratch.tokens;
    for (let row = 0; row * columns < values.length; row++) {
      const staged = floatsAt(staging, depth);
      staged.set(values.subarray(row * columns, (row + 1) * columns));
      // The padding may hold what another expert's pass left there.
      staged.fill(0, columns);
      kernel.packColumn(matrices[matrix], depth, firstRow + row, staging);
    }
  },

  /** Replaces the tokens with this worker's share of their outputs. */
  forward(batches: ExpertBatch[], values: Float32Array): Float32Array {
    let offset = 0;
    for (const { expert, floats } of batches) {
      const tokens = values.subarray(offset, offset + floats);
      const slice = slices.get(expert);
      // An expert with fewer neurons than there are workers leaves some without a slice.
      if (slice) runSlice(slice, tokens);
      else tokens.fill(0);
      offset += floats;
    }
    return values;
  },
};

export type WasmWorker = typeof api;

if (parentPort) serveRemote(api, parentPort, (response) => parentPort?.postMessage(response));
