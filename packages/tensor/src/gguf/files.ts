// Reads the headers of a GGUF model on disk, which is one file or several that are named `NAME-00001-of-00003.gguf`.
import { open } from "node:fs/promises";
import { codeOf, MIB, messageOf } from "@llmkit/core";
import { malformed, quote, TensorError } from "../error.js";
import { type GgufHeader, type GgufTensor, MAX_HEADER_BYTES, readGgufHeader } from "./header.js";

export interface GgufModel {
  /** The first file's, since only that one has the model's keys. */
  metadata: GgufHeader["metadata"];
  /** By name, each with the file that holds it. */
  tensors: Map<string, GgufTensor & { path: string }>;
}

const PART_ENDING = /-\d{5}-of-(\d{5})(\.gguf)$/i;
/** A header does not state its length, so ever more of the file is read until the header fits. */
const READ_SIZES = [MIB / 16, 16 * MIB, MAX_HEADER_BYTES];

/** The paths of all the parts of the model that `path` is a part of. */
export function ggufParts(path: string): string[] {
  const [, total = "", extension] = PART_ENDING.exec(path) ?? [];
  if (Number(total) === 0) return [path];
  return Array.from({ length: Number(total) }, (_, index) => {
    const number = String(index + 1).padStart(total.length, "0");
    return path.replace(PART_ENDING, `-${number}-of-${total}${extension}`);
  });
}

/** `path` may be any part of a split model. An error's message starts with the path of the file at fault. */
export async function readGguf(path: string): Promise<GgufModel> {
  const paths = ggufParts(path);
  const tensors: GgufModel["tensors"] = new Map();
  let metadata: GgufModel["metadata"] | undefined;
  for (const [index, partPath] of paths.entries()) {
    try {
      const header = await readHeader(partPath);
      checkPlaceInSplit(header, index, paths.length);
      metadata ??= header.metadata;
      for (const tensor of header.tensors) {
        if (tensors.has(tensor.name)) throw malformed(`it repeats the tensor ${quote(tensor.name)}`);
        tensors.set(tensor.name, { ...tensor, path: partPath });
      }
    } catch (cause) {
      const code = cause instanceof TensorError ? cause.code : "unreadable";
      const problem = codeOf(cause) === "ENOENT" ? "no such file" : messageOf(cause);
      throw new TensorError(code, `${partPath}: ${problem}`, { cause });
    }
  }

  const statedCount = metadata?.get("split.tensors.count") ?? tensors.size;
  if (statedCount !== tensors.size) {
    throw malformed(`${paths[0]}: it counts ${statedCount} tensors, but the parts hold ${tensors.size}`);
  }
  return { metadata: metadata as GgufModel["metadata"], tensors };
}

/** The value of a key under the model's architecture, such as `expert_count`. One number gives a list of one. */
export function ggufNumbers({ metadata }: GgufModel, key: string): number[] {
  const value = metadata.get(`${metadata.get("general.architecture")}.${key}`) ?? [];
  return [value].flat().map(Number);
}

async function readHeader(path: string): Promise<GgufHeader> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    for (const length of READ_SIZES) {
      const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(length, size)), { position: 0 });
      const header = readGgufHeader(buffer.subarray(0, bytesRead), size);
      if (header) return header;
    }
    throw malformed("it shrank while it was read");
  } finally {
    await file.close();
  }
}

function checkPlaceInSplit({ metadata }: GgufHeader, index: number, count: number): void {
  // A merged file keeps these keys, with a count of 0.
  const statedCount = Number(metadata.get("split.count")) || 1;
  const statedIndex = statedCount > 1 ? metadata.get("split.no") : 0;
  if (statedCount === count && statedIndex === index) return;
  const name = "a part's name must end as in -00001-of-00003.gguf, with its own numbers";
  throw malformed(`it is part ${Number(statedIndex) + 1} of ${statedCount}; ${name}`);
}
