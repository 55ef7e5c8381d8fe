// The safetensors files of a checkpoint. Only those that are asked for are opened, so a worker needs only its own.
import { type FileHandle, open, readdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { codeOf, messageOf, readTextFile } from "@llmkit/core";
import { readSafetensorsHeader, type StoredTensor, safetensorsHeaderBytes } from "@llmkit/tensor";
import { z } from "zod";
import { ExpertError } from "../error.js";

const INDEX_ENDING = ".safetensors.index.json";
const MAX_INDEX_BYTES = 256 * 2 ** 20;
const indexSchema = z.object({ weight_map: z.record(z.string(), z.string()) });

export interface FileTensor extends StoredTensor {
  name: string;
  /** Fills `into` with the tensor's bytes from `at` on. */
  read(at: number, into: Uint8Array): Promise<void>;
}

interface Shard {
  path: string;
  file: FileHandle;
  tensors: Map<string, StoredTensor>;
}

export function badCheckpoint(problem: string, cause?: unknown): ExpertError {
  return new ExpertError("bad-checkpoint", problem, { cause, option: "weights" });
}

export class Shards {
  readonly #files: FileHandle[] = [];
  readonly #opened = new Map<string, Shard>();
  readonly #pathOf = new Map<string, string>();

  /** Learns the tensors' names, from the index or else from every file. Close it afterwards, even if this throws. */
  async list(path: string): Promise<string[]> {
    const [folder, names] = (await stat(path)).isDirectory()
      ? [path, await readdir(path).catch(blame(path))]
      : [dirname(path), [basename(path)]];
    // macOS leaves a `._` file beside each one that it copies.
    const ending = (end: string): string[] =>
      names.filter((name) => name.endsWith(end) && !name.startsWith("._")).sort();
    const [index] = names.includes(`model${INDEX_ENDING}`) ? [`model${INDEX_ENDING}`] : ending(INDEX_ENDING);
    // transformers prefers the single file too, since saving one leaves an old index behind.
    if (names.includes("model.safetensors")) await this.#readFiles(folder, ["model.safetensors"]);
    else if (index) await this.#readIndex(join(folder, index));
    else await this.#readFiles(folder, folder === path ? ending(".safetensors") : names);
    return [...this.#pathOf.keys()];
  }

  has(name: string): boolean {
    return this.#pathOf.has(name);
  }

  /** One of `names` for each shard that they are in. */
  oneFromEach(names: readonly string[]): string[] {
    return [...new Map(names.map((name) => [this.#pathOf.get(name), name])).values()];
  }

  async find(name: string): Promise<FileTensor> {
    const path = this.#pathOf.get(name);
    if (path === undefined) throw badCheckpoint(`the checkpoint has no tensor ${name}`);
    const shard = await this.#open(path);
    const stored = shard.tensors.get(name);
    if (!stored) throw badCheckpoint(`${path} has no tensor ${name}, though the index says so`);
    return {
      ...stored,
      name,
      read: (at, into) => readExactly(shard.file, stored.offset + at, into).catch(blame(path)),
    };
  }

  async close(): Promise<void> {
    await Promise.all(this.#files.splice(0).map((file) => file.close()));
  }

  async #readIndex(path: string): Promise<void> {
    const text = await readTextFile(path, MAX_INDEX_BYTES).catch((cause) => {
      throw badCheckpoint(messageOf(cause), cause);
    });
    if (text.startsWith("version https://git-lfs"))
      throw badCheckpoint(`${path}: it is a Git LFS pointer; run \`git lfs pull\``);
    let entries: [string, string][];
    try {
      entries = Object.entries(indexSchema.parse(JSON.parse(text)).weight_map);
    } catch (cause) {
      throw badCheckpoint(`${path}: it is not JSON with a weight_map of tensors and their files`, cause);
    }
    const paths = new Map(
      [...new Set(entries.map(([, file]) => file))].map((file) => [file, join(dirname(path), file)]),
    );
    const outside = [...paths.keys()].find((file) => /^\/|(^|\/)\.\.(\/|$)/.test(file));
    if (outside) throw badCheckpoint(`${path}: the shard ${JSON.stringify(outside)} is outside its folder`);
    for (const [name, file] of entries) this.#pathOf.set(name, paths.get(file) as string);
  }

  async #readFiles(folder: string, names: string[]): Promise<void> {
    if (names.length === 0) throw badCheckpoint(`${folder} has no .safetensors file`);
    for (const path of names.map((name) => join(folder, name))) {
      for (const name of (await this.#open(path)).tensors.keys()) {
        const other = this.#pathOf.get(name);
        if (other)
          throw badCheckpoint(`${name} is in both ${other} and ${path}; add the index, or name one file`);
        this.#pathOf.set(name, path);
      }
    }
  }

  async #open(path: string): Promise<Shard> {
    const shard = this.#opened.get(path) ?? (await this.#readHeader(path).catch(blame(path)));
    this.#opened.set(path, shard);
    return shard;
  }

  async #readHeader(path: string): Promise<Shard> {
    const found = await stat(path);
    // Opening a pipe would wait for ever.
    if (!found.isFile()) throw new Error("it is not a regular file");
    const file = await open(path);
    this.#files.push(file);
    const readStart = async (bytes: number): Promise<Uint8Array> => {
      const start = Buffer.alloc(bytes);
      await readExactly(file, 0, start);
      return start;
    };
    const start = await readStart(
      safetensorsHeaderBytes(await readStart(Math.min(found.size, 64)), found.size),
    );
    return { path, file, tensors: readSafetensorsHeader(start, found.size) };
  }
}

async function readExactly(file: FileHandle, position: number, into: Uint8Array): Promise<void> {
  for (let done = 0; done < into.length; ) {
    const { bytesRead } = await file.read(into, done, Math.min(into.length - done, 2 ** 30), position + done);
    if (bytesRead === 0) throw new Error("it shrank while it was read");
    done += bytesRead;
  }
}

function blame(path: string): (cause: unknown) => never {
  return (cause) => {
    throw badCheckpoint(
      codeOf(cause) === "ENOENT" ? `the shard ${path} is missing` : `${path}: ${messageOf(cause)}`,
      cause,
    );
  };
}
