import { bytesPerElement } from "../dtype.js";
import { quote, TensorError } from "../error.js";
import type { Tensor } from "../tensor.js";
import { materialize } from "../view.js";
import { readZip } from "../zip-read.js";
import { describeTensor } from "./describe.js";

// One tensor makes seven entries.
const MAX_ENTRIES = 64;

export interface DecodeOptions {
  /** Refuse a tensor whose elements take more than this. Default 2 GiB. */
  maxBytes?: number;
}

/**
 * Reads what `torch.save` wrote for one tensor, without running anything that its pickle names.
 * A contiguous tensor's data is a view of `bytes`.
 */
export function decodeTorch(bytes: Uint8Array, options: DecodeOptions = {}): Tensor {
  checkStart(bytes);
  const entries = readZip(bytes, MAX_ENTRIES);
  const pickleName = [...entries.keys()].find((name) => /^[^/]*\/data\.pkl$/.test(name));
  if (pickleName === undefined) {
    throw new TensorError("malformed", "the zip has no data.pkl, so torch.save did not write it");
  }
  const root = pickleName.slice(0, -"data.pkl".length);
  const read = (name: string): Uint8Array => {
    const content = entries.get(root + name);
    if (!content) throw new TensorError("malformed", `the zip lacks ${quote(root + name)}`);
    return content();
  };

  const saved = describeTensor(read("data.pkl"));
  const order = entries.has(`${root}byteorder`)
    ? Buffer.from(read("byteorder").subarray(0, 16)).toString()
    : "little";
  if (order !== "little")
    throw new TensorError("unsupported", `the byte order is ${quote(order)}, not little`);

  const width = bytesPerElement(saved.dtype);
  const storage = read(`data/${saved.storageKey}`);
  if (storage.length !== saved.storageLength * width) {
    const promised = saved.storageLength * width;
    throw new TensorError(
      "malformed",
      `the storage has ${storage.length} bytes, but its pickle says ${promised}`,
    );
  }
  const tensor = materialize(saved, storage, options.maxBytes ?? 2 ** 31);
  if (!saved.negated) return tensor;
  return { ...tensor, data: tensor.data.map((byte, i) => (i % width === width - 1 ? byte ^ 0x80 : byte)) };
}

/** Names the formats that get sent by mistake. */
function checkStart(bytes: Uint8Array): void {
  if (bytes[0] === 0x50 && bytes[1] === 0x4b) return;
  let found = "it does not start like a zip";
  if (bytes.length === 0) found = "it is empty";
  else if (bytes[8] === 0x7b && bytes[9] === 0x22) found = "it looks like safetensors";
  else if (bytes[0] === 0x93 && bytes[1] === 0x4e) found = "it looks like NumPy's .npy";
  else if (bytes[0] === 0x80 && bytes[1] <= 5)
    found = "it looks like a bare pickle, as PyTorch wrote before 1.6";
  throw new TensorError("malformed", `not a torch.save archive: ${found}`);
}
