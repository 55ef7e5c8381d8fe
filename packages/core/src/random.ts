// A counter-based random number generator: the n-th number of a stream is a hash of the stream's key and n.
// Any number can thus be made without the ones before it, and nobody has to hold a whole stream.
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
  const seedLow = seed | 0;
  const seedHigh = Math.floor(seed / 2 ** 32);
  let key = 0;
  for (const step of [seedLow, seedHigh, ...path]) key = mix((key + GOLDEN_RATIO) ^ step);
  return key;
}

/** Uniform in (0, 1). */
export function uniformAt(key: number, index: number): number {
  return ((mix((key + Math.imul(index, GOLDEN_RATIO)) | 0) >>> 0) + 0.5) / 2 ** 32;
}

/** Standard normal, by the Box–Muller transform. */
export function normalAt(key: number, index: number): number {
  const radius = Math.sqrt(-2 * Math.log(uniformAt(key, 2 * index)));
  const angle = 2 * Math.PI * uniformAt(key, 2 * index + 1);
  return radius * Math.cos(angle);
}

/** Gives draws of a standard normal and of a uniform variable, a new one at each call. */
export interface RandomSources {
  normal(): number;
  uniform(): number;
}

/** Gamma-distributed with a mean of 1, by Marsaglia and Tsang's rejection method (2000). */
export function drawGamma(shape: number, { normal, uniform }: RandomSources): number {
  // The names d, x and v are the paper's. The method needs a shape of at least 1, so a smaller one is drawn with
  // shape + 1 and then corrected.
  const d = (shape < 1 ? shape + 1 : shape) - 1 / 3;
  for (;;) {
    const x = normal();
    const v = (1 + x / Math.sqrt(9 * d)) ** 3;
    const isAccepted = v > 0 && Math.log(uniform()) < (x * x) / 2 + d - d * v + d * Math.log(v);
    if (!isAccepted) continue;
    const correction = shape < 1 ? uniform() ** (1 / shape) : 1;
    return (correction * d * v) / shape;
  }
}

/** Uniform in ±bound. */
export function fillUniform(values: Float32Array, key: number, bound: number): void {
  const scale = bound / 2 ** 31;
  let counter = key;
  for (let i = 0; i < values.length; i++) {
    values[i] = mix(counter) * scale;
    counter = (counter + (GOLDEN_RATIO | 0)) | 0;
  }
}

/** Fills `words` with the stream's random bits. */
export function fillRandomWords(words: Uint32Array, key: number): void {
  let counter = key;
  for (let i = 0; i < words.length; i++) {
    words[i] = mix(counter);
    counter = (counter + (GOLDEN_RATIO | 0)) | 0;
  }
}
