import { checkTensor, elementCount, type Tensor } from "../tensor.js";
import { writeZip } from "../zip-write.js";
import { ORDERED_DICT, REBUILD_TENSOR, storageNames } from "./names.js";
import { op } from "./opcodes.js";

/** Writes a tensor as `torch.save` does. `torch.load(..., weights_only=True)` reads it. */
export function encodeTorch(tensor: Tensor): Uint8Array {
  return Buffer.concat(encodeTorchPieces(tensor));
}

/** The bytes of `encodeTorch` in pieces, one of which is the tensor's own data: for sending without a copy. */
export function encodeTorchPieces(tensor: Tensor): Uint8Array[] {
  checkTensor(tensor);
  return writeZip([
    ["archive/data.pkl", pickle(tensor)],
    ["archive/byteorder", Buffer.from("little")],
    ["archive/data/0", tensor.data],
    ["archive/version", Buffer.from("3\n")],
  ]);
}

function pickle({ dtype, shape }: Tensor): Uint8Array {
  const strides = shape.map((_, axis) =>
    elementCount(shape.slice(axis + 1).map((size) => Math.max(size, 1))),
  );
  const storageId = [
    text("storage"),
    name(storageNames[dtype]),
    text("0"),
    text("cpu"),
    integer(elementCount(shape)),
  ];
  const args = [
    [...tuple(storageId), op.BINPERSID],
    integer(0),
    tuple(shape.map(integer)),
    tuple(strides.map(integer)),
    [op.NEWFALSE],
    [...name(ORDERED_DICT), op.EMPTY_TUPLE, op.REDUCE],
  ];
  return Buffer.from([op.PROTO, 2, ...name(REBUILD_TENSOR), ...tuple(args), op.REDUCE, op.STOP]);
}

function name(dotted: string): number[] {
  return [op.GLOBAL, ...Buffer.from(`${dotted.replace(/\.(?=\w+$)/, "\n")}\n`)];
}

function text(ascii: string): number[] {
  return [op.BINUNICODE, ...littleEndian(ascii.length, 4), ...Buffer.from(ascii)];
}

function integer(size: number): number[] {
  return size < 2 ** 31 ? [op.BININT, ...littleEndian(size, 4)] : [op.LONG1, 8, ...littleEndian(size, 8)];
}

function tuple(items: number[][]): number[] {
  return [op.MARK, ...([] as number[]).concat(...items), op.TUPLE];
}

function littleEndian(value: number, width: number): number[] {
  const bytes: number[] = [];
  for (let rest = value; bytes.length < width; rest = Math.floor(rest / 256)) bytes.push(rest % 256);
  return bytes;
}
