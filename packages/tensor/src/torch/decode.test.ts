import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  bytesPerElement,
  decodeTorch,
  elementCount,
  encodeTorch,
  fromFloat32,
  TensorError,
} from "../index.js";
import { readZip } from "../zip-read.js";
import { writeZip } from "../zip-write.js";
import { op } from "./opcodes.js";

const sample = fromFloat32(Float32Array.of(1, 2, 3, 4, 5, 6), "fp32", [2, 3]);
const saved = encodeTorch(sample);
const pickle = readZip(saved, 9).get("archive/data.pkl")();
const archive = (entries) =>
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

test("what is encoded decodes to the same tensor", () => {
  const shapes = fc.array(fc.nat(5), { maxLength: 4 });
  fc.assert(
    fc.property(fc.constantFrom("fp32", "bf16", "fp16"), shapes, (dtype, shape) => {
      const values = Float32Array.from({ length: elementCount(shape) }, (_, i) => Math.sin(i));
      const tensor = fromFloat32(values, dtype, shape);
      expect(decodeTorch(encodeTorch(tensor))).toEqual(tensor);
    }),
    { seed: 1 },
  );
});

test("the data is aligned in the archive and read in place", () => {
  const { data } = decodeTorch(saved);
  expect(data.buffer).toBe(saved.buffer);
  expect((data.byteOffset - saved.byteOffset) % 64).toBe(0);
});

test.each([
  ["nothing", new Uint8Array(0), "malformed", "it is empty"],
  ["text", Buffer.from("hello, this is no tensor"), "malformed", "does not start like a zip"],
  ["safetensors", Buffer.from('\x02\0\0\0\0\0\0\0{"data"'), "malformed", "safetensors"],
  ["another zip", archive({ "a/data.pkl": null }), "malformed", "no data.pkl"],
  ["no storage", archive({ "a/data/0": null }), "malformed", 'lacks "a/data/0"'],
  ["a short storage", archive({ "a/data/0": "1234" }), "malformed", "has 4 bytes, but its pickle says 24"],
  ["big-endian data", archive({ "a/byteorder": "big" }), "unsupported", '"big"'],
  [
    "a foreign name",
    archive({ "a/data.pkl": "\x80\x02cbuiltins\nprint\n)R." }),
    "unsupported",
    "builtins.print",
  ],
  ["another dtype", archive({ "a/data.pkl": "\x80\x02ctorch\nLongStorage\n." }), "unsupported", "dtype"],
  ["a number", archive({ "a/data.pkl": "\x80\x02K\x07." }), "unsupported", "other than one tensor"],
  ["a long pickle", archive({ "a/data.pkl": "N".repeat(20_000) }), "unsupported", "too many"],
])("%s is refused", (_, bytes, code, message) => {
  expect(() => decodeTorch(bytes)).toThrow(
    expect.objectContaining({ code, message: expect.stringContaining(message) }),
  );
});

test("a flipped data bit is caught", () => {
  const damaged = Uint8Array.from(saved);
  decodeTorch(damaged).data[5] ^= 1;
  expect(() => decodeTorch(damaged)).toThrow("fails its checksum");
});

test("every truncation is refused", () => {
  for (let length = 0; length < saved.length; length++) {
    expect(() => decodeTorch(saved.subarray(0, length))).toThrow(TensorError);
  }
});

describe("fuzzing gives a sound tensor or a TensorError", () => {
  const survives = (bytes) => {
    let tensor;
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
        for (const [at, cut, added, inPlace] of edits)
          bytes.splice(at, inPlace ? added.length : cut, ...added);
        return Uint8Array.from(bytes);
      });
  const runs = { seed: 1, numRuns: 20_000 };

  test("in the zip", () => {
    fc.assert(fc.property(mutations(saved), survives), runs);
  });

  // Zipped again, so that the checksum does not shield the pickle reader.
  test("in the pickle", () => {
    fc.assert(
      fc.property(mutations(pickle), (bytes) => survives(archive({ "a/data.pkl": bytes }))),
      runs,
    );
  });

  test("in random opcodes", () => {
    const programs = fc.array(byte, { maxLength: 40 }).map((bytes) => Uint8Array.of(...bytes, op.STOP));
    fc.assert(
      fc.property(programs, (bytes) => survives(archive({ "a/data.pkl": bytes }))),
      runs,
    );
  });
});
