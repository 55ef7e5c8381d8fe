// An npz file is a zip with one npy file for each array.
import { formatBytes, MIB } from "@llmkit/core";
import { TensorError } from "../error.js";
import { readZip } from "../zip-read.js";
import { writeZip } from "../zip-write.js";
import { decodeNpy, encodeNpy, type NumberArray } from "./npy.js";

const SUFFIX = ".npy";
// Values are decoded into plain arrays, which suits tables of measurements and not weights.
const MAX_ARRAYS = 1024;
const MAX_ARRAY_BYTES = 32 * MIB;

/** Writes the arrays as `numpy.savez` does. */
export function encodeNpz(arrays: Readonly<Record<string, NumberArray>>): Uint8Array {
  const pieces = writeZip(Object.entries(arrays).map(([key, array]) => [key + SUFFIX, encodeNpy(array)]));
  return Buffer.concat(pieces);
}

/**
 * Reads what `numpy.savez` and `savez_compressed` write. Each array is decoded when its function is called, so
 * one that holds objects or text does not hide the rest.
 */
export function decodeNpz(bytes: Uint8Array): Map<string, () => NumberArray> {
  const arrays = new Map<string, () => NumberArray>();
  for (const [name, readEntry] of readZip(bytes, MAX_ARRAYS, MAX_ARRAY_BYTES)) {
    if (!name.endsWith(SUFFIX)) continue;
    const key = name.slice(0, -SUFFIX.length);
    arrays.set(key, () => decodeArray(key, readEntry()));
  }
  return arrays;
}

/** Its errors name the array. */
function decodeArray(key: string, npy: Uint8Array): NumberArray {
  try {
    if (npy.length > MAX_ARRAY_BYTES) {
      throw new TensorError("too-large", `it is over ${formatBytes(MAX_ARRAY_BYTES)}`);
    }
    return decodeNpy(npy);
  } catch (error) {
    if (!(error instanceof TensorError)) throw error;
    throw new TensorError(error.code, `the array ${key}: ${error.message}`);
  }
}
