import { StorageError } from "../error.js";

/**
 * Checks that a batch has one buffer for each of its offsets or keys, which `name` stands for. Lists that do not
 * pair up are a mistake in the program and not a fault of one page, so the whole call fails.
 */
export function checkBatch(name: string, list: readonly unknown[], buffers: readonly Uint8Array[]): void {
  if (!Array.isArray(list) || !Array.isArray(buffers)) {
    throw new StorageError("invalid-option", `${name} and buffers must be arrays`);
  }
  if (list.length !== buffers.length) {
    throw new StorageError("invalid-option", `got ${list.length} ${name} and ${buffers.length} buffers`);
  }
  for (const buffer of buffers) {
    if (!(buffer instanceof Uint8Array)) {
      throw new StorageError("invalid-option", "each buffer must be a Uint8Array");
    }
  }
}
