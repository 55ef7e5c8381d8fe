// The safetensors files of a checkpoint. Only those that are asked for are opened, so a worker needs only its own.
import { type FileHandle, open, readdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { readSafetensorsHeader, type StoredTensor, safetensorsHeaderBytes } from "@llmkit/tensor";
import { badCheckpoint } from "../checkpoint-errors.js";
import { blameFile, type FileTensor, filesEndingIn, readExactly } from "../file-tensor.js";
import { readShardIndex } from "./shard-index.js";

const SINGLE_FILE = "model.safetensors";
const INDEX_SUFFIX = ".safetensors.index.json";
const USUAL_INDEX = `model${INDEX_SUFFIX}`;
/** What `safetensorsHeaderBytes` asks to see of a file. */
const FILE_START_BYTES = 64;

interface Shard {
  file: FileHandle;
  tensors: Map<string, StoredTensor>;
}

export class Shards {
  readonly #files: FileHandle[] = [];
  readonly #shardByPath = new Map<string, Shard>();
  #pathByTensor = new Map<string, string>();

  /**
   * Learns the tensors' names in a folder or a file, from the index or else from every shard.
   * Call `close` afterwards, even if this throws.
   */
  async list(path: string): Promise<string[]> {
    const isFolder = (await stat(path)).isDirectory();
    const folder = isFolder ? path : dirname(path);
    const files = isFolder ? await readdir(path).catch(blameFile(path)) : [basename(path)];
    const index = files.includes(USUAL_INDEX) ? USUAL_INDEX : filesEndingIn(INDEX_SUFFIX, files).at(0);

    if (files.includes(SINGLE_FILE)) {
      // transformers prefers the single file too, since saving one leaves an old index behind.
      await this.#listFiles(folder, [SINGLE_FILE]);
    } else if (index) {
      this.#pathByTensor = await readShardIndex(join(folder, index));
    } else {
      await this.#listFiles(folder, isFolder ? filesEndingIn(".safetensors", files) : files);
    }
    return [...this.#pathByTensor.keys()];
  }

  /** One of `tensors` for each shard that they are in. */
  onePerShard<Tensor extends { name: string }>(tensors: readonly Tensor[]): Tensor[] {
    const byPath = new Map(tensors.map((tensor) => [this.#pathByTensor.get(tensor.name), tensor]));
    return [...byPath.values()];
  }

  async find(name: string): Promise<FileTensor> {
    const path = this.#pathByTensor.get(name);
    if (path === undefined) throw badCheckpoint(`the checkpoint has no tensor ${name}`);
    const shard = await this.#open(path);
    const stored = shard.tensors.get(name);
    if (!stored) throw badCheckpoint(`${path} has no tensor ${name}, though the index says so`);
    return {
      ...stored,
      name,
      read: (offset, into) => readExactly(shard.file, stored.offset + offset, into).catch(blameFile(path)),
    };
  }

  async close(): Promise<void> {
    const files = this.#files.splice(0);
    await Promise.all(files.map((file) => file.close()));
  }

  async #listFiles(folder: string, files: readonly string[]): Promise<void> {
    if (files.length === 0) throw badCheckpoint(`${folder} has no .safetensors or .gguf file`);
    for (const file of files) {
      const path = join(folder, file);
      const shard = await this.#open(path);
      for (const name of shard.tensors.keys()) {
        const otherPath = this.#pathByTensor.get(name);
        if (otherPath) {
          throw badCheckpoint(`${name} is in both ${otherPath} and ${path}; add the index, or name one file`);
        }
        this.#pathByTensor.set(name, path);
      }
    }
  }

  async #open(path: string): Promise<Shard> {
    const shard = this.#shardByPath.get(path) ?? (await this.#readHeader(path).catch(blameFile(path)));
    this.#shardByPath.set(path, shard);
    return shard;
  }

  async #readHeader(path: string): Promise<Shard> {
    const stats = await stat(path);
    // Opening a pipe would wait for ever.
    if (!stats.isFile()) throw new Error("it is not a regular file");
    const file = await open(path);
    this.#files.push(file);
    const start = await readStart(file, Math.min(stats.size, FILE_START_BYTES));
    const header = await readStart(file, safetensorsHeaderBytes(start, stats.size));
    return { file, tensors: readSafetensorsHeader(header, stats.size) };
  }
}

async function readStart(file: FileHandle, bytes: number): Promise<Uint8Array> {
  const start = Buffer.alloc(bytes);
  await readExactly(file, 0, start);
  return start;
}
