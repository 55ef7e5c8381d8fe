import fc from "fast-check";
import { expect, test } from "vitest";
import { archive, fuzzTorch, saved } from "../../test/torch-fuzz.js";
import { decodeTorch, elementCount, encodeTorch, fromFloat32, TensorError } from "../index.js";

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

fuzzTorch(1000);
