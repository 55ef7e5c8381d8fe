// A small GGUF file, and a fuzzer that damages it. The unit tests run it briefly, and the interop tests at length.
import fc from "fast-check";
import { expect, test } from "vitest";
import { ggufFile } from "../../../test/gguf.js";
import { readGgufHeader } from "../src/gguf/header.js";
import { TensorError } from "../src/index.js";

export const metadata = {
  "general.architecture": "moe",
  "moe.expert_count": 2,
  "moe.limits": [0.5, 7],
  "tokenizer.ggml.tokens": ["a", "bc"],
};
export const tensors = [
  { name: "experts", shape: [2, 3, 32], type: 8, data: Buffer.alloc(6 * 34) },
  { name: "norm", shape: [8], type: 0, data: Buffer.alloc(32) },
];
export const sample = ggufFile(metadata, tensors);

export function fuzzGguf(numRuns: number): void {
  const headerBytes = readGgufHeader(sample, sample.length).tensors[0].offset;
  const byte = fc.oneof(fc.nat(255), fc.nat(13), fc.constant(0xff));
  const edits = fc.array(fc.tuple(fc.nat(headerBytes - 1), byte), { minLength: 1, maxLength: 4 });
  const cut = fc.oneof(fc.constant(0), fc.nat(sample.length));

  test("fuzzing a GGUF header gives tensors inside the file or a TensorError", () => {
    const survives = (changes, cutBytes) => {
      const bytes = Buffer.from(sample);
      for (const [at, value] of changes) bytes[at] = value;
      const file = bytes.subarray(0, bytes.length - cutBytes);
      let header: ReturnType<typeof readGgufHeader>;
      try {
        header = readGgufHeader(file, file.length);
      } catch (error) {
        expect(error).toBeInstanceOf(TensorError);
        return;
      }
      let end = 0;
      for (const { offset, bytes: size } of header.tensors) {
        expect(offset).toBeGreaterThanOrEqual(end);
        end = offset + size;
        expect(Number.isInteger(end) && end <= file.length).toBe(true);
      }
    };
    fc.assert(fc.property(edits, cut, survives), { seed: 1, numRuns });
  });
}
