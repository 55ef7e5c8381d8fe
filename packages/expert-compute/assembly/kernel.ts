// AssemblyScript, compiled to dist/kernel.wasm. The caller owns the memory and passes addresses.
// A packed matrix is [panel of 8 outputs][depth][8]; activations and sums are row-major fp32.

/** Stores `depth` weights as the column of one output. */
export function packColumn(matrix: usize, depth: usize, column: usize, weights: usize): void {
  const to = matrix + (column >> 3) * depth * 32 + (column & 7) * 4;
  for (let k: usize = 0; k < depth; k++) store<f32>(to + k * 32, load<f32>(weights + k * 4));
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
  const stride = panels * 32;
  for (let panel: usize = 0; panel < panels; panel++) {
    const weights = matrix + panel * depth * 32;
    const out = sums + panel * 32;
    let row: usize = 0;
    for (; row + 4 <= rows; row += 4)
      fourRows(x + row * depth * 4, depth * 4, weights, out + row * stride, stride);
    for (; row < rows; row++) oneRow(x + row * depth * 4, depth * 4, weights, out + row * stride);
  }
}

/** gate[i] = silu(gate[i]) * up[i] */
export function activate(gate: usize, up: usize, count: usize): void {
  for (let at: usize = 0; at < count * 4; at += 4) {
    const value = load<f32>(gate + at);
    store<f32>(gate + at, (value / (1 + Mathf.exp(-value))) * load<f32>(up + at));
  }
}

function fourRows(x: usize, rowBytes: usize, weights: usize, out: usize, stride: usize): void {
  let a0 = f32x4.splat(0);
  let a1 = a0;
  let b0 = a0;
  let b1 = a0;
  let c0 = a0;
  let c1 = a0;
  let d0 = a0;
  let d1 = a0;
  for (let at = x, w = weights; at < x + rowBytes; at += 4, w += 32) {
    const w0 = v128.load(w);
    const w1 = v128.load(w, 16);
    let value = v128.load32_splat(at);
    a0 = f32x4.add(a0, f32x4.mul(value, w0));
    a1 = f32x4.add(a1, f32x4.mul(value, w1));
    value = v128.load32_splat(at + rowBytes);
    b0 = f32x4.add(b0, f32x4.mul(value, w0));
    b1 = f32x4.add(b1, f32x4.mul(value, w1));
    value = v128.load32_splat(at + rowBytes * 2);
    c0 = f32x4.add(c0, f32x4.mul(value, w0));
    c1 = f32x4.add(c1, f32x4.mul(value, w1));
    value = v128.load32_splat(at + rowBytes * 3);
    d0 = f32x4.add(d0, f32x4.mul(value, w0));
    d1 = f32x4.add(d1, f32x4.mul(value, w1));
  }
  storeRow(out, a0, a1);
  storeRow(out + stride, b0, b1);
  storeRow(out + stride * 2, c0, c1);
  storeRow(out + stride * 3, d0, d1);
}

function oneRow(x: usize, rowBytes: usize, weights: usize, out: usize): void {
  let low = f32x4.splat(0);
  let high = low;
  for (let at = x, w = weights; at < x + rowBytes; at += 4, w += 32) {
    const value = v128.load32_splat(at);
    low = f32x4.add(low, f32x4.mul(value, v128.load(w)));
    high = f32x4.add(high, f32x4.mul(value, v128.load(w, 16)));
  }
  storeRow(out, low, high);
}

function storeRow(out: usize, low: v128, high: v128): void {
  v128.store(out, low);
  v128.store(out, high, 16);
}
