import { TensorError } from "../error.js";
import { readZip } from "../zip-read.js";
import { writeZip } from "../zip-write.js";
import { decodeNpy, encodeNpy, type NumberArray } from "./npy.js";

const MOST_ARRAYS = 1024;
const MOST_BYTES = 32 * 2 ** 20;

/** As `numpy.savez` writes them. */
export function encodeNpz(arrays: Readonly<Record<string, NumberArray>>): Uint8Array {
  return Buffer.concat(
    writeZip(Object.entries(arrays).map(([key, array]) => [`${key}.npy`, encodeNpy(array)])),
  );
}

/**
 * Reads what `numpy.savez` and `savez_compressed` write. Each array is decoded when its function is called, so
 * one that holds objects or text does not hide the rest.
 */
export function decodeNpz(bytes: Uint8Array): Map<string, () => NumberArray> {
  const entries = [...readZip(bytes, MOST_ARRAYS, MOST_BYTES)].filter(([name]) => name.endsWith(".npy"));
  return new Map(
    entries.map(([name, content]) => {
      const key = name.slice(0, -".npy".length);
      const decode = (): NumberArray => {
        const stored = content();
        try {
          if (stored.length > MOST_BYTES) throw new TensorError("too-large", "it is over 32 MiB");
          return decodeNpy(stored);
        } catch (error) {
          throw error instanceof TensorError
            ? new TensorError(error.code, `the array ${key}: ${error.message}`)
            : error;
        }
      };
      return [key, decode];
    }),
  );
}
