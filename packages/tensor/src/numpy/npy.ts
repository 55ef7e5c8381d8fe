// An npy file is a magic string, two version bytes, the header's length, the header as a Python dict, and the values.
import { malformed, quote, TensorError, unsupported } from "../error.js";

const MAGIC = Buffer.from("\x93NUMPY", "latin1");
const VERSION_OFFSET = MAGIC.length;
const HEADER_LENGTH_OFFSET = VERSION_OFFSET + 2;
/** Version 1 gives the header's length in two bytes, and later versions in four. */
const V1_HEADER_OFFSET = HEADER_LENGTH_OFFSET + 2;
const V2_HEADER_OFFSET = HEADER_LENGTH_OFFSET + 4;
/** The header of plain numbers is about 100 bytes, so no more of a file than this is searched. */
const MAX_HEADER_END = 4096;
/** NumPy pads the header so that the values start at a multiple of this. */
const ALIGNMENT = 64;
/** Both of the dtypes that are written take this much. */
const WRITTEN_VALUE_BYTES = 8;

/** Numbers with a shape, in row-major order. */
export interface NumberArray {
  /** NumPy's name, such as `float64` or `int32`. Only `float64` and `int64` are written. */
  dtype: string;
  shape: number[];
  values: number[];
}

interface NumberType {
  dtype: string;
  bytes: number;
  read(view: DataView, offset: number, isLittleEndian: boolean): number;
}

/** By the code that follows the byte order in a header's `descr`. */
const numberTypes: Record<string, NumberType> = {
  f4: { dtype: "float32", bytes: 4, read: (view, at, little) => view.getFloat32(at, little) },
  f8: { dtype: "float64", bytes: 8, read: (view, at, little) => view.getFloat64(at, little) },
  i1: { dtype: "int8", bytes: 1, read: (view, at) => view.getInt8(at) },
  i2: { dtype: "int16", bytes: 2, read: (view, at, little) => view.getInt16(at, little) },
  i4: { dtype: "int32", bytes: 4, read: (view, at, little) => view.getInt32(at, little) },
  i8: { dtype: "int64", bytes: 8, read: (view, at, little) => exactNumber(view.getBigInt64(at, little)) },
  u1: { dtype: "uint8", bytes: 1, read: (view, at) => view.getUint8(at) },
  u2: { dtype: "uint16", bytes: 2, read: (view, at, little) => view.getUint16(at, little) },
  u4: { dtype: "uint32", bytes: 4, read: (view, at, little) => view.getUint32(at, little) },
  u8: { dtype: "uint64", bytes: 8, read: (view, at, little) => exactNumber(view.getBigUint64(at, little)) },
};

function exactNumber(value: bigint): number {
  if (Number.isSafeInteger(Number(value))) return Number(value);
  throw unsupported(`the integer ${value} is beyond 2^53`);
}

/** Writes version 1.0 of the format. */
export function encodeNpy({ dtype, shape, values }: NumberArray): Uint8Array {
  const isInteger = dtype === "int64";
  if (!isInteger && dtype !== "float64") {
    throw new TensorError("invalid-argument", `the dtype ${quote(dtype)} is not written`);
  }
  if (values.length !== productOf(shape) || (isInteger && !values.every(Number.isSafeInteger))) {
    throw new TensorError("invalid-argument", `the values do not fit ${dtype} of shape (${shape})`);
  }

  const descr = isInteger ? "<i8" : "<f8";
  // Each size has a comma after it, because a Python tuple of one needs it.
  const sizes = shape.map((size) => `${size},`).join("");
  const dict = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${sizes})}`;
  const dataStart = ALIGNMENT * Math.ceil((V1_HEADER_OFFSET + dict.length + "\n".length) / ALIGNMENT);
  const headerLength = dataStart - V1_HEADER_OFFSET;

  const bytes = Buffer.alloc(dataStart + WRITTEN_VALUE_BYTES * values.length);
  bytes.set(MAGIC);
  bytes.set([1, 0], VERSION_OFFSET);
  bytes.writeUInt16LE(headerLength, HEADER_LENGTH_OFFSET);
  bytes.write(`${dict.padEnd(headerLength - 1)}\n`, V1_HEADER_OFFSET);
  for (const [index, value] of values.entries()) {
    const offset = dataStart + WRITTEN_VALUE_BYTES * index;
    if (isInteger) bytes.writeBigInt64LE(BigInt(value), offset);
    else bytes.writeDoubleLE(value, offset);
  }
  return bytes;
}

export function decodeNpy(bytes: Uint8Array): NumberArray {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  if (buffer.length < V2_HEADER_OFFSET || !buffer.subarray(0, MAGIC.length).equals(MAGIC)) {
    throw malformed("it is no npy array");
  }
  const headerStart = buffer[VERSION_OFFSET] === 1 ? V1_HEADER_OFFSET : V2_HEADER_OFFSET;
  const headerLength = buffer.readUIntLE(HEADER_LENGTH_OFFSET, headerStart - HEADER_LENGTH_OFFSET);
  const dataStart = headerStart + headerLength;
  const header = buffer.toString("latin1", headerStart, Math.min(dataStart, MAX_HEADER_END));
  const { type, isLittleEndian, shape } = parseHeader(header);

  const length = productOf(shape);
  // An absurd shape can make the length NaN, which does not fit either.
  const fits = dataStart + length * type.bytes <= buffer.length;
  if (!fits) throw malformed("it is truncated");
  const view = new DataView(bytes.buffer, bytes.byteOffset + dataStart);
  const values = Array.from({ length }, (_, index) => type.read(view, index * type.bytes, isLittleEndian));
  return { dtype: type.dtype, shape, values };
}

/** Reads a dict such as `{'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }`. */
function parseHeader(header: string): { type: NumberType; isLittleEndian: boolean; shape: number[] } {
  // Python 2 wrote an L after each size.
  const sizes = /'shape': ?\(([\dL, ]*)\)/.exec(header)?.[1];
  if (sizes === undefined) throw malformed("its header has no shape");
  const shape = (sizes.match(/\d+/g) ?? []).map(Number);

  // An array of records has a list as its `descr`, which does not match.
  const [, byteOrder, code = "records"] = /'descr': ?'([<>|=])(\w+)'/.exec(header) ?? [];
  if (!Object.hasOwn(numberTypes, code)) throw unsupported(`it holds ${quote(code)}, not plain numbers`);

  // The two orders are the same unless several axes are longer than 1.
  const longAxes = shape.filter((size) => size > 1).length;
  if (header.includes("'fortran_order': True") && longAxes > 1) {
    throw unsupported("it is in column-major order");
  }
  return { type: numberTypes[code], isLittleEndian: byteOrder !== ">", shape };
}

function productOf(shape: number[]): number {
  return shape.reduce((count, size) => count * size, 1);
}
