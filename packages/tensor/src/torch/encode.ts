import { checkTensor, elementCount, type Tensor } from "../tensor.js";
import { writeZip } from "../zip-write.js";
import { ORDERED_DICT, REBUILD_TENSOR, storageNames } from "./names.js";
import { op } from "./opcodes.js";

/** The version that `torch.save` uses by default. */
const PICKLE_PROTOCOL = 2;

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

/**
 * Pickles the call `_rebuild_tensor_v2(storage, offset, shape, strides, requires_grad, backward_hooks)`.
 * Each helper below gives the opcodes that push one value.
 */
function pickle({ dtype, shape }: Tensor): Uint8Array {
  // PyTorch counts an empty axis as 1 in a contiguous tensor's strides.
  const sizes = shape.map((size) => Math.max(size, 1));
  const strides = sizes.map((_, axis) => elementCount(sizes.slice(axis + 1)));
  const storageId = [
    text("storage"),
    name(storageNames[dtype]),
    text("0"),
    text("cpu"),
    integer(elementCount(shape)),
  ];
  const storage = [...tuple(storageId), op.BINPERSID];
  const offset = integer(0);
  const requiresGrad = [op.NEWFALSE];
  const backwardHooks = [...name(ORDERED_DICT), op.EMPTY_TUPLE, op.REDUCE];
  const args = tuple([
    storage,
    offset,
    tuple(shape.map(integer)),
    tuple(strides.map(integer)),
    requiresGrad,
    backwardHooks,
  ]);
  return Buffer.from([op.PROTO, PICKLE_PROTOCOL, ...name(REBUILD_TENSOR), ...args, op.REDUCE, op.STOP]);
}

function name(dotted: string): number[] {
  const lastDot = dotted.lastIndexOf(".");
  const module = dotted.slice(0, lastDot);
  const member = dotted.slice(lastDot + 1);
  return [op.GLOBAL, ...Buffer.from(`${module}\n${member}\n`)];
}

function text(ascii: string): number[] {
  return [op.BINUNICODE, ...littleEndian(ascii.length, 4), ...Buffer.from(ascii)];
}

function integer(size: number): number[] {
  if (size < 2 ** 31) return [op.BININT, ...littleEndian(size, 4)];
  return [op.LONG1, 8, ...littleEndian(size, 8)];
}

function tuple(items: number[][]): number[] {
  const mark: number[] = [op.MARK];
  return mark.concat(...items, [op.TUPLE]);
}

function littleEndian(value: number, width: number): number[] {
  const bytes: number[] = [];
  for (let rest = value; bytes.length < width; rest = Math.floor(rest / 256)) bytes.push(rest % 256);
  return bytes;
}
