// A small torch.save archive, and fuzzers that damage it. The unit tests run them briefly, and the interop tests at length.
import fc from "fast-check";
import { test } from "vitest";
import {
  bytesPerElement,
  decodeTorch,
  elementCount,
  encodeTorch,
  fromFloat32,
  type Tensor,
  TensorError,
} from "../src/index.js";
import { op } from "../src/torch/opcodes.js";
import { readZip } from "../src/zip-read.js";
import { writeZip } from "../src/zip-write.js";

export const sample = fromFloat32(Float32Array.of(1, 2, 3, 4, 5, 6), "fp32", [2, 3]);
export const saved = encodeTorch(sample);
export const pickle = readZip(saved, 9).get("archive/data.pkl")();
export const archive = (entries) =>
  Buffer.concat(
    writeZip(
      Object.entries({ "a/data.pkl": pickle, "a/data/0": sample.data, ...entries })
        .filter(([, content]) => content)
        .map(([name, content]) => [
          name,
          typeof content === "string" ? Buffer.from(content, "latin1") : content,
        ]),
    ),
  );

export function fuzzTorch(numRuns: number): void {
  const survives = (bytes) => {
    let tensor: Tensor;
    try {
      tensor = decodeTorch(bytes, { maxBytes: 1e6 });
    } catch (error) {
      return error instanceof TensorError;
    }
    return tensor.data.length === elementCount(tensor.shape) * bytesPerElement(tensor.dtype);
  };
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 0xff, ...Object.values(op)));
  const mutations = (original) =>
    fc
      .array(fc.tuple(fc.nat(original.length), fc.nat(4), fc.array(byte, { maxLength: 4 }), fc.boolean()), {
        minLength: 1,
        maxLength: 4,
      })
      .map((edits) => {
        const bytes = [...original];
        for (const [at, cut, added, inPlace] of edits) {
          bytes.splice(at, inPlace ? added.length : cut, ...added);
        }
        return Uint8Array.from(bytes);
      });
  const runs = { seed: 1, numRuns };

  test("fuzzing gives a sound tensor or a TensorError in the zip", () => {
    fc.assert(fc.property(mutations(saved), survives), runs);
  });

  // Zipped again, so that the checksum does not shield the pickle reader.
  test("fuzzing gives a sound tensor or a TensorError in the pickle", () => {
    fc.assert(
      fc.property(mutations(pickle), (bytes) => survives(archive({ "a/data.pkl": bytes }))),
      runs,
    );
  });

  test("fuzzing gives a sound tensor or a TensorError in random opcodes", () => {
    const programs = fc.array(byte, { maxLength: 40 }).map((bytes) => Uint8Array.of(...bytes, op.STOP));
    fc.assert(
      fc.property(programs, (bytes) => survives(archive({ "a/data.pkl": bytes }))),
      runs,
    );
  });
}
