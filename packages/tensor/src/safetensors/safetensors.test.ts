import fc from "fast-check";
import { expect, test } from "vitest";
import { TensorError } from "../error.js";
import { fromFloat32 } from "../tensor.js";
import { decodeSafetensors, encodeSafetensorsPieces } from "./codec.js";
import { readSafetensorsHeader } from "./header.js";

const tensors = {
  größe: fromFloat32(Float32Array.of(1, 2, 3), "bf16", [3, 1]),
  empty: fromFloat32(new Float32Array(0), "fp16", [0, 5]),
  data: fromFloat32(Float32Array.of(4, 5), "fp32"),
};
const good = Buffer.concat(encodeSafetensorsPieces(tensors));
const read = (bytes) => readSafetensorsHeader(bytes, bytes.length);

function fileOf(header, dataBytes) {
  const json = Buffer.from(JSON.stringify(header));
  const bytes = Buffer.concat([Buffer.alloc(8), json, Buffer.alloc(dataBytes)]);
  bytes.writeUInt32LE(json.length);
  return bytes;
}

const entry = (shape, start, end, dtype = "F32") => ({ dtype, shape, data_offsets: [start, end] });

test("tensors come back as they were written", () => {
  for (const [name, tensor] of Object.entries(tensors)) {
    const { dtype, shape, data } = decodeSafetensors(good, name);
    expect([dtype, shape, [...data]]).toEqual([tensor.dtype, tensor.shape, [...tensor.data]]);
  }
});

test.each([
  ["nothing", Buffer.alloc(0), "only 0 bytes"],
  [
    "a Git LFS pointer",
    Buffer.from("version https://git-lfs.github.com/spec/v1\noid sha256:4d"),
    "git lfs pull",
  ],
  ["a web page", Buffer.from("<!DOCTYPE html><html>"), "web page"],
  ["a cut header", good.subarray(0, 40), "the file has 40"],
  ["cut data", good.subarray(0, -1), "truncated"],
  ["more data", Buffer.concat([good, Buffer.of(0)]), "1 bytes beyond"],
  ["a list", fileOf([], 0), "not a JSON object"],
  ["a lying shape", fileOf({ a: entry([3], 0, 8) }, 8), '"a" is given 8 bytes, but F32 [3] takes 12'],
  ["a vast shape", fileOf({ a: entry([2 ** 50, 2 ** 50], 0, 8) }, 8), '"a" is given 8 bytes'],
  ["a negative size", fileOf({ a: entry([-1, -2], 0, 8) }, 8), "no valid dtype"],
  ["an overlap", fileOf({ a: entry([2], 0, 8), b: entry([2], 4, 12) }, 12), '"b" overlaps'],
  ["a gap", fileOf({ a: entry([1], 4, 8) }, 8), '"a" follows a gap'],
  ["an unknown dtype", fileOf({ a: entry([1], 0, 4, "constructor") }, 4), "unknown dtype"],
])("%s is refused", (_, bytes, words) => {
  expect(() => read(bytes)).toThrow(words);
});

test("a missing tensor, or one of integers, is named", () => {
  expect(() => decodeSafetensors(good, "other")).toThrow('no tensor "other"');
  expect(() => decodeSafetensors(fileOf({ a: entry([1], 0, 4, "I32") }, 4), "a")).toThrow('"a" is I32');
});

/** Whatever is accepted must tile the file's data exactly. Returns whether it was. */
function isAccepted(bytes) {
  let stored;
  try {
    stored = [...read(bytes).values()];
  } catch (error) {
    expect(error).toBeInstanceOf(TensorError);
    return false;
  }
  const owners = new Uint8Array(bytes.length).fill(1, 0, 8 + bytes.readUInt32LE());
  for (const { offset, byteLength } of stored) {
    expect(offset + byteLength).toBeLessThanOrEqual(bytes.length);
    for (let at = offset; at < offset + byteLength; at++) owners[at]++;
  }
  expect(new Set(owners)).toEqual(new Set([1]));
  return true;
}

const size = fc.oneof(
  { arbitrary: fc.nat(2).map((n) => 4 * n), weight: 20 },
  fc.double(),
  fc.maxSafeInteger(),
);
const loose = (usual) => fc.oneof({ arbitrary: usual, weight: 20 }, fc.jsonValue());
const fuzzers = {
  "changed bytes": fc
    .array(fc.tuple(fc.nat(good.length - 1), fc.oneof(fc.nat(255), fc.integer({ min: 48, max: 57 }))), {
      maxLength: 4,
    })
    .map((changes) =>
      changes.reduce((bytes, [at, value]) => bytes.fill(value, at, at + 1), Buffer.from(good)),
    ),
  "made-up headers": fc
    .tuple(
      fc.dictionary(
        fc.constantFrom("a", "b", "__proto__", "__metadata__"),
        loose(
          fc.record({
            dtype: loose(fc.constantFrom("U8", "BF16", "F4")),
            shape: loose(fc.array(size, { maxLength: 2 })),
            data_offsets: loose(fc.tuple(size, size)),
          }),
        ),
      ),
      fc.nat(2),
    )
    .map(([header, words]) => fileOf(header, 4 * words)),
};

test.each(Object.keys(fuzzers))("fuzzing with %s gives a TensorError or a sound layout", (name) => {
  const outcomes = new Set();
  fc.assert(
    fc.property(fuzzers[name], (bytes) => void outcomes.add(isAccepted(bytes))),
    { numRuns: 5000 },
  );
  expect(outcomes).toEqual(new Set([true, false]));
});
