import { expect, test } from "vitest";
import { askPython } from "../../../test/peers.js";
import { decodeTorch, dtypes, elementCount, encodeTorch, fromFloat32, toFloat32 } from "../src/index.js";

const script = new URL("torch_files.py", import.meta.url);
const described = (tensor) => ({ dtype: tensor.dtype, shape: tensor.shape, values: [...toFloat32(tensor)] });
const { good, others } = askPython(script, null, "save");

test.each(Object.entries(good))("reads PyTorch's %s", (_, { file, ...expected }) => {
  expect(described(decodeTorch(Buffer.from(file, "base64")))).toEqual(expected);
});

test.each(Object.entries(others))("refuses PyTorch's %s", (_, file) => {
  expect(() => decodeTorch(Buffer.from(file, "base64"))).toThrow(
    expect.objectContaining({ code: "unsupported" }),
  );
});

test("PyTorch loads what we write, with weights_only", () => {
  const tensors = dtypes.flatMap((dtype) =>
    [[], [7], [3, 4], [2, 3, 300], [0, 4], [4, 0]].map((shape) =>
      fromFloat32(
        Float32Array.from({ length: elementCount(shape) }, (_, i) => Math.cos(i)),
        dtype,
        shape,
      ),
    ),
  );
  const files = tensors.map((tensor) => Buffer.from(encodeTorch(tensor)).toString("base64"));
  expect(askPython(script, files, "load")).toEqual(tensors.map(described));
});

test("rounding matches PyTorch at every exponent, on and beside the ties", () => {
  const near = (i) => [-1, 0, 1].map((step) => ((i << 12) + step) | 0);
  const bits = Int32Array.from(Array.from({ length: 2 ** 20 / 7 }, (_, i) => near(i * 7)).flat());
  const values = new Float32Array(bits.buffer).filter((value) => !Number.isNaN(value));
  const theirs = askPython(script, [...new Int32Array(values.buffer)], "round");
  for (const dtype of ["bf16", "fp16"]) {
    const ours = new Uint16Array(fromFloat32(values, dtype).data.buffer);
    expect(ours.findIndex((half, i) => half !== theirs[dtype][i])).toBe(-1);
  }
});
