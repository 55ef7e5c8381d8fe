// A tensor in a checkpoint's file, whether that is safetensors or GGUF.
import type { FileHandle } from "node:fs/promises";
import { codeOf, GIB, messageOf } from "@llmkit/core";
import { bytesPerElement, type DType, dtypeOfStored, toFloat32 } from "@llmkit/tensor";
import type { FloatMatrix } from "../weights.js";
import { badCheckpoint, unsupportedCheckpoint } from "./checkpoint-errors.js";

/** Node refuses a single read of 2 GiB or more. */
const MAX_READ_BYTES = GIB;

export interface FileTensor {
  name: string;
  /** As the file names it, such as `BF16` or `Q4_K`. */
  dtype: string;
  shape: number[];
  /** Fills `into` with the tensor's bytes from `offset` on. */
  read(offset: number, into: Uint8Array): Promise<void>;
}

export async function readBytes(tensor: FileTensor, offset: number, count: number): Promise<Uint8Array> {
  const bytes = new Uint8Array(count);
  await tensor.read(offset, bytes);
  return bytes;
}

/** Reads `count` values of an F32, BF16 or F16 tensor, from the one at `first` on. */
export async function readFloats(tensor: FileTensor, first: number, count: number): Promise<Float32Array> {
  const dtype = floatDtypeOf(tensor);
  const width = bytesPerElement(dtype);
  return toFloat32({ dtype, shape: [count], data: await readBytes(tensor, first * width, count * width) });
}

export function floatDtypeOf({ name, dtype }: FileTensor): DType {
  const known = dtypeOfStored(dtype);
  if (!known) throw unsupportedCheckpoint(`${name} is ${dtype}, where F32, BF16 or F16 is expected`);
  return known;
}

/** All the rows of a float tensor. A stack's matrices follow one another. */
export function floatMatrix(tensor: FileTensor): FloatMatrix {
  const dtype = floatDtypeOf(tensor);
  const width = bytesPerElement(dtype);
  const columns = tensor.shape[tensor.shape.length - 1];
  return {
    dtype,
    async readRows(firstRow, into) {
      const data = new Uint8Array(into.buffer, into.byteOffset, into.length * width);
      await tensor.read(firstRow * columns * width, data);
      return { dtype, shape: [into.length], data };
    },
  };
}

/** `source` ends the sentence "NAME has shape […], but SOURCE […]". */
export function requireShape({ name, shape }: FileTensor, wanted: readonly number[], source: string): void {
  if (shape.join() === wanted.join()) return;
  throw badCheckpoint(`${name} has shape [${shape.join(", ")}], but ${source} [${wanted.join(", ")}]`);
}

export async function readExactly(file: FileHandle, position: number, into: Uint8Array): Promise<void> {
  let done = 0;
  while (done < into.length) {
    const length = Math.min(into.length - done, MAX_READ_BYTES);
    const { bytesRead } = await file.read(into, done, length, position + done);
    if (bytesRead === 0) throw new Error("it shrank while it was read");
    done += bytesRead;
  }
}

/** Makes a `catch` handler that throws `bad-checkpoint` with the file's path. */
export function blameFile(path: string): (cause: unknown) => never {
  return (cause) => {
    const message =
      codeOf(cause) === "ENOENT" ? `the shard ${path} is missing` : `${path}: ${messageOf(cause)}`;
    throw badCheckpoint(message, cause);
  };
}

/** Leaves out the `._` file that macOS puts beside each one that it copies. */
export function filesEndingIn(suffix: string, files: readonly string[]): string[] {
  return files.filter((file) => file.toLowerCase().endsWith(suffix) && !file.startsWith("._")).sort();
}
