// Counter-based: any number can be made without the ones before it, so nobody has to hold a whole stream.
// These numbers must never change: expert servers and clients of different versions make their weights from them.

const GOLDEN_RATIO = 0x9e3779b9;

/** MurmurHash3's finaliser: a bijection on 32 bits. */
function mix(value: number): number {
  let bits = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}

/** Names an independent stream of numbers. */
export function streamKey(seed: number, ...path: number[]): number {
  return [seed | 0, Math.floor(seed / 2 ** 32), ...path].reduce(
    (key, step) => mix((key + GOLDEN_RATIO) ^ step),
    0,
  );
}

/** Uniform in (0, 1). */
export function uniformAt(key: number, index: number): number {
  return ((mix((key + Math.imul(index, GOLDEN_RATIO)) | 0) >>> 0) + 0.5) / 2 ** 32;
}

/** Standard normal, by the Box–Muller transform. */
export function normalAt(key: number, index: number): number {
  return (
    Math.sqrt(-2 * Math.log(uniformAt(key, 2 * index))) *
    Math.cos(2 * Math.PI * uniformAt(key, 2 * index + 1))
  );
}

/** Uniform in ±bound. */
export function fillUniform(values: Float32Array, key: number, bound: number): void {
  const scale = bound / 2 ** 31;
  for (let i = 0, counter = key; i < values.length; i++, counter = (counter + (GOLDEN_RATIO | 0)) | 0) {
    values[i] = mix(counter) * scale;
  }
}
