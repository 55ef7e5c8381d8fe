import { expect, test } from "vitest";
import { askPython } from "../../../test/peers.js";
import { decodeNpz, encodeNpz } from "../src/index.js";

const numpy = (job, question) => askPython(new URL("numpy_files.py", import.meta.url), question, job);

test("NumPy loads our npz", () => {
  const arrays = {
    x: { dtype: "float64", shape: [2, 2], values: [0.1, -2, 3e-9, 1e300] },
    k: { dtype: "int64", shape: [1], values: [2 ** 40] },
    scalar: { dtype: "int64", shape: [], values: [-7] },
  };
  expect(numpy("load", Buffer.from(encodeNpz(arrays)).toString("base64"))).toEqual(arrays);
});

test.each(["savez", "savez_compressed"])(
  "we load NumPy's %s, and refuse what is no plain numbers",
  (name) => {
    const arrays = decodeNpz(Buffer.from(numpy("save", name), "base64"));
    const dtypes = ["float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint64"];
    expect([...arrays.values()].slice(0, 8).map((decode) => decode())).toEqual(
      dtypes.map((dtype) => ({ dtype, shape: [3], values: [1, 2, 100] })),
    );
    for (const key of ["text", "objects", "columns"]) {
      expect(arrays.get(key)).toThrow(`the array ${key}: it `);
    }
    if (name === "savez_compressed") expect(arrays.get("huge")).toThrow("expands beyond");
  },
);
