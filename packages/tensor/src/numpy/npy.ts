import { quote, TensorError } from "../error.js";

const MAGIC = Buffer.from("\x93NUMPY", "latin1");
const ALIGNMENT = 64;

/** Numbers with a shape, in row-major order. */
export interface NumberArray {
  /** NumPy's name, such as `float64` or `int32`. Only `float64` and `int64` are written. */
  dtype: string;
  shape: number[];
  values: number[];
}

type Read = (view: DataView, at: number, little: boolean) => number;

const readers: Record<string, Read> = {
  f4: (view, at, little) => view.getFloat32(at, little),
  f8: (view, at, little) => view.getFloat64(at, little),
  i1: (view, at) => view.getInt8(at),
  i2: (view, at, little) => view.getInt16(at, little),
  i4: (view, at, little) => view.getInt32(at, little),
  i8: (view, at, little) => exact(view.getBigInt64(at, little)),
  u1: (view, at) => view.getUint8(at),
  u2: (view, at, little) => view.getUint16(at, little),
  u4: (view, at, little) => view.getUint32(at, little),
  u8: (view, at, little) => exact(view.getBigUint64(at, little)),
};
const kinds: Record<string, string> = { f: "float", i: "int", u: "uint" };

function exact(value: bigint): number {
  if (Number.isSafeInteger(Number(value))) return Number(value);
  throw new TensorError("unsupported", `the integer ${value} is beyond 2^53`);
}

export function encodeNpy({ dtype, shape, values }: NumberArray): Uint8Array {
  const isInteger = dtype === "int64";
  if (!isInteger && dtype !== "float64")
    throw new TensorError("invalid-argument", `the dtype ${quote(dtype)} is not written`);
  if (values.length !== countOf(shape) || (isInteger && !values.every(Number.isSafeInteger)))
    throw new TensorError("invalid-argument", `the values do not fit ${dtype} of shape (${shape})`);
  const header = `{'descr': '<${isInteger ? "i" : "f"}8', 'fortran_order': False, 'shape': (${shape.map((size) => `${size},`).join("")})}`;
  const start = ALIGNMENT * Math.ceil((header.length + 11) / ALIGNMENT);
  const bytes = Buffer.alloc(start + 8 * values.length);
  bytes.set([...MAGIC, 1, 0]);
  bytes.writeUInt16LE(start - 10, 8);
  bytes.write(`${header.padEnd(start - 11)}\n`, 10);
  for (const [index, value] of values.entries()) {
    if (isInteger) bytes.writeBigInt64LE(BigInt(value), start + 8 * index);
    else bytes.writeDoubleLE(value, start + 8 * index);
  }
  return bytes;
}

export function decodeNpy(bytes: Uint8Array): NumberArray {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (buffer.length < 12 || !buffer.subarray(0, 6).equals(MAGIC))
    throw new TensorError("malformed", "it is no npy array");
  const lengthBytes = buffer[6] === 1 ? 2 : 4;
  const start = 8 + lengthBytes + buffer.readUIntLE(8, lengthBytes);
  const header = buffer.toString("latin1", 8 + lengthBytes, Math.min(start, 4096));
  const [, order, type = ""] = /'descr': ?'([<>|=])(\w+)'/.exec(header) ?? [];
  const sizes = /'shape': ?\(([\dL, ]*)\)/.exec(header)?.[1];
  if (sizes === undefined) throw new TensorError("malformed", "its header has no shape");
  if (!Object.hasOwn(readers, type))
    throw new TensorError("unsupported", `it holds ${quote(type || "records")}, not plain numbers`);

  const shape = (sizes.match(/\d+/g) ?? []).map(Number);
  if (header.includes("'fortran_order': True") && shape.filter((size) => size > 1).length > 1)
    throw new TensorError("unsupported", "it is in column-major order");
  const [length, width] = [countOf(shape), Number(type.slice(1))];
  if (!(start + length * width <= buffer.length)) throw new TensorError("malformed", "it is truncated");
  const view = new DataView(bytes.buffer, bytes.byteOffset + start);
  const values = Array.from({ length }, (_, index) => readers[type](view, index * width, order !== ">"));
  return { dtype: `${kinds[type[0]]}${8 * width}`, shape, values };
}

function countOf(shape: number[]): number {
  return shape.reduce((count, size) => count * size, 1);
}
