// `torch.save` writes a zip with one folder in it. There, `data.pkl` describes the tensor as a view of a storage,
// and `data/KEY` holds that storage's bytes.
import { GIB } from "@llmkit/core";
import { bytesPerElement } from "../dtype.js";
import { malformed, quote, unsupported } from "../error.js";
import type { Tensor } from "../tensor.js";
import { materialize } from "../view.js";
import { readZip } from "../zip-read.js";
import { describeTensor } from "./describe.js";
import { op } from "./opcodes.js";

/** One tensor makes seven entries. */
const MAX_ENTRIES = 64;
const DEFAULT_MAX_BYTES = 2 * GIB;
/** The entry holds "little" or "big", and no more than this of anything else is shown. */
const MAX_BYTE_ORDER_LENGTH = 16;
const MAX_PICKLE_PROTOCOL = 5;

export interface DecodeOptions {
  /** Refuse a tensor whose elements take more than this. Default 2 GiB. */
  maxBytes?: number;
}

/**
 * Reads what `torch.save` wrote for one tensor, without running anything that its pickle names.
 * A contiguous tensor's data is a view of `bytes`.
 */
export function decodeTorch(bytes: Uint8Array, options: DecodeOptions = {}): Tensor {
  if (!hasTextAt(bytes, 0, "PK")) throw malformed(`not a torch.save archive: ${describeOtherFormat(bytes)}`);
  const entries = readZip(bytes, MAX_ENTRIES);
  const pickleName = [...entries.keys()].find((name) => /^[^/]*\/data\.pkl$/.test(name));
  if (pickleName === undefined) throw malformed("the zip has no data.pkl, so torch.save did not write it");
  const folder = pickleName.slice(0, -"data.pkl".length);

  const read = (name: string): Uint8Array => {
    const readEntry = entries.get(folder + name);
    if (!readEntry) throw malformed(`the zip lacks ${quote(folder + name)}`);
    return readEntry();
  };

  const saved = describeTensor(read("data.pkl"));
  // Older versions of PyTorch write no byte order.
  if (entries.has(`${folder}byteorder`)) {
    const order = Buffer.from(read("byteorder").subarray(0, MAX_BYTE_ORDER_LENGTH)).toString();
    if (order !== "little") throw unsupported(`the byte order is ${quote(order)}, not little`);
  }

  const storage = read(`data/${saved.storageKey}`);
  const expectedBytes = saved.storageLength * bytesPerElement(saved.dtype);
  if (storage.length !== expectedBytes) {
    throw malformed(`the storage has ${storage.length} bytes, but its pickle says ${expectedBytes}`);
  }
  const tensor = materialize(saved, storage, options.maxBytes ?? DEFAULT_MAX_BYTES);
  return saved.isNegated ? negate(tensor) : tensor;
}

/** Flips each element's sign, which is the top bit of its last byte. */
function negate(tensor: Tensor): Tensor {
  const elementBytes = bytesPerElement(tensor.dtype);
  const data = Uint8Array.from(tensor.data);
  for (let last = elementBytes - 1; last < data.length; last += elementBytes) data[last] ^= 0x80;
  return { ...tensor, data };
}

/** Names the formats that get sent by mistake. */
function describeOtherFormat(bytes: Uint8Array): string {
  if (bytes.length === 0) return "it is empty";
  // A safetensors file has its JSON header after an 8-byte length.
  if (hasTextAt(bytes, 8, '{"')) return "it looks like safetensors";
  if (hasTextAt(bytes, 0, "\x93N")) return "it looks like NumPy's .npy";
  if (bytes[0] === op.PROTO && bytes[1] <= MAX_PICKLE_PROTOCOL) {
    return "it looks like a bare pickle, as PyTorch wrote before 1.6";
  }
  return "it does not start like a zip";
}

function hasTextAt(bytes: Uint8Array, offset: number, latin1: string): boolean {
  return [...latin1].every((character, index) => bytes[offset + index] === character.charCodeAt(0));
}
