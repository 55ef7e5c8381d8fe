// Reads the safetensors headers of a folder that holds a whole checkpoint.
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { isObject, MIB, readTextFile } from "@llmkit/core";
import { readSafetensorsHeader, type StoredTensor, safetensorsHeaderBytes } from "@llmkit/tensor";

const MAX_INDEX_BYTES = 256 * MIB;
/** How much of a file's start `safetensorsHeaderBytes` needs. */
const START_BYTES = 64;
/** Mistral's repositories hold the same weights under both names, and a server loads one of them. */
const STEMS = ["model", "consolidated"];

export type Tensors = Map<string, StoredTensor>;

/** Gives undefined unless every shard is there and whole: not cut short, and not a Git LFS pointer. */
export async function readCheckpoint(folder: string, signal?: AbortSignal): Promise<Tensors | undefined> {
  for (const stem of STEMS) {
    try {
      const tensors: Tensors = new Map();
      for (const shard of await listShards(folder, stem)) {
        signal?.throwIfAborted();
        for (const [name, tensor] of await readHeader(join(folder, shard))) tensors.set(name, tensor);
      }
      if (tensors.size > 0) return tensors;
    } catch {
      // The config still gives the sizes of a checkpoint that is only partly here.
      signal?.throwIfAborted();
    }
  }
  return undefined;
}

async function listShards(folder: string, stem: string): Promise<string[]> {
  const files = await readdir(folder);
  // transformers prefers the single file too, since saving one leaves an old index behind.
  if (files.includes(`${stem}.safetensors`)) return [`${stem}.safetensors`];
  const index = `${stem}.safetensors.index.json`;
  if (files.includes(index)) {
    const json: unknown = JSON.parse(await readTextFile(join(folder, index), MAX_INDEX_BYTES));
    return isObject(json) && isObject(json.weight_map)
      ? [...new Set(Object.values(json.weight_map).map(String))]
      : [];
  }
  // Without an index, only the shards' names say how many there are.
  const numbered = new RegExp(`^${stem}-\\d+-of-(\\d+)\\.safetensors$`);
  const shards = files.filter((file) => numbered.test(file));
  return shards.every((file) => Number(numbered.exec(file)?.[1]) === shards.length) ? shards : [];
}

async function readHeader(path: string): Promise<Tensors> {
  const stats = await stat(path);
  // Opening a pipe would wait for ever.
  if (!stats.isFile()) throw new Error(`${path} is not a regular file`);
  const readStart = (bytes: number): Promise<Buffer> => buffer(createReadStream(path, { end: bytes - 1 }));
  const headerBytes = safetensorsHeaderBytes(await readStart(START_BYTES), stats.size);
  return readSafetensorsHeader(await readStart(headerBytes), stats.size);
}
