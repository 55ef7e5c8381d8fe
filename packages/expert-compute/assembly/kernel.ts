// The wasm backend's kernel, in AssemblyScript, compiled to dist/kernel.wasm.
// The caller owns the memory and passes addresses. A packed matrix is [panel of 8 outputs][depth][8], where the
// depth is the dimension that a product sums over. Activations and sums are row-major fp32.
// A tile multiplies four rows by one panel, and keeps its sums in eight 128-bit registers.

const FLOAT_BYTES: usize = 4;
const VECTOR_BYTES: usize = 16;
const PANEL_WIDTH: usize = 8;
/** A panel's weights for one step along the depth, and its sums for one row. */
const PANEL_ROW_BYTES: usize = PANEL_WIDTH * FLOAT_BYTES;
const TILE_ROWS: usize = 4;

/** Stores `depth` weights as the column of one output. */
export function packColumn(matrix: usize, depth: usize, column: usize, weights: usize): void {
  const panel = matrix + (column / PANEL_WIDTH) * depth * PANEL_ROW_BYTES;
  const lane = panel + (column % PANEL_WIDTH) * FLOAT_BYTES;
  for (let k: usize = 0; k < depth; k++) {
    store<f32>(lane + k * PANEL_ROW_BYTES, load<f32>(weights + k * FLOAT_BYTES));
  }
}

/** sums[rows][panels * 8] = x[rows][depth] times the matrix. */
export function multiply(
  x: usize,
  rows: usize,
  depth: usize,
  matrix: usize,
  panels: usize,
  sums: usize,
): void {
  const rowBytes = depth * FLOAT_BYTES;
  const sumStride = panels * PANEL_ROW_BYTES;
  for (let panel: usize = 0; panel < panels; panel++) {
    const weights = matrix + panel * depth * PANEL_ROW_BYTES;
    const out = sums + panel * PANEL_ROW_BYTES;
    let row: usize = 0;
    for (; row + TILE_ROWS <= rows; row += TILE_ROWS) {
      multiplyFourRows(x + row * rowBytes, rowBytes, weights, out + row * sumStride, sumStride);
    }
    for (; row < rows; row++) {
      multiplyOneRow(x + row * rowBytes, rowBytes, weights, out + row * sumStride);
    }
  }
}

/** gate[i] = silu(gate[i]) * up[i] */
export function activate(gate: usize, up: usize, count: usize): void {
  for (let at: usize = 0; at < count * FLOAT_BYTES; at += FLOAT_BYTES) {
    const value = load<f32>(gate + at);
    const silu = value / (1 + Mathf.exp(-value));
    store<f32>(gate + at, silu * load<f32>(up + at));
  }
}

/** Each sum is a variable of its own, because an array would live in memory. `low` is a panel's first four outputs. */
function multiplyFourRows(x: usize, rowBytes: usize, weights: usize, out: usize, sumStride: usize): void {
  const zero = f32x4.splat(0);
  let low0 = zero;
  let high0 = zero;
  let low1 = zero;
  let high1 = zero;
  let low2 = zero;
  let high2 = zero;
  let low3 = zero;
  let high3 = zero;
  for (let at = x, w = weights; at < x + rowBytes; at += FLOAT_BYTES, w += PANEL_ROW_BYTES) {
    const lowWeights = v128.load(w);
    const highWeights = v128.load(w, VECTOR_BYTES);
    let value = v128.load32_splat(at);
    low0 = f32x4.add(low0, f32x4.mul(value, lowWeights));
    high0 = f32x4.add(high0, f32x4.mul(value, highWeights));
    value = v128.load32_splat(at + rowBytes);
    low1 = f32x4.add(low1, f32x4.mul(value, lowWeights));
    high1 = f32x4.add(high1, f32x4.mul(value, highWeights));
    value = v128.load32_splat(at + rowBytes * 2);
    low2 = f32x4.add(low2, f32x4.mul(value, lowWeights));
    high2 = f32x4.add(high2, f32x4.mul(value, highWeights));
    value = v128.load32_splat(at + rowBytes * 3);
    low3 = f32x4.add(low3, f32x4.mul(value, lowWeights));
    high3 = f32x4.add(high3, f32x4.mul(value, highWeights));
  }
  storeRow(out, low0, high0);
  storeRow(out + sumStride, low1, high1);
  storeRow(out + sumStride * 2, low2, high2);
  storeRow(out + sumStride * 3, low3, high3);
}

function multiplyOneRow(x: usize, rowBytes: usize, weights: usize, out: usize): void {
  let low = f32x4.splat(0);
  let high = low;
  for (let at = x, w = weights; at < x + rowBytes; at += FLOAT_BYTES, w += PANEL_ROW_BYTES) {
    const value = v128.load32_splat(at);
    low = f32x4.add(low, f32x4.mul(value, v128.load(w)));
    high = f32x4.add(high, f32x4.mul(value, v128.load(w, VECTOR_BYTES)));
  }
  storeRow(out, low, high);
}

function storeRow(out: usize, low: v128, high: v128): void {
  v128.store(out, low);
  v128.store(out, high, VECTOR_BYTES);
}
