// Reads a GGUF file's header: `GGUF`, a version, two counts, typed keys and values, and then each tensor's name,
// dimensions, type and offset. No count or offset is trusted until it has been compared with the file's size.
import { formatBytes, isGitLfsPointer, MIB } from "@llmkit/core";
import { malformed, quote, TensorError, unsupported } from "../error.js";
import { GGUF_TYPES } from "./types.js";

/** A 64-bit number is inexact past 2^53. */
export type GgufValue = string | boolean | number | number[];

export interface GgufTensor {
  name: string;
  /** ggml's name for it, such as `Q4_K`. A type that is not known here is `type N`. */
  type: string;
  /** Outermost first, as in PyTorch. The file lists them the other way round. */
  shape: number[];
  /** From the start of the file. */
  offset: number;
  bytes: number;
}

export interface GgufHeader {
  /** Lists of text, and long lists of numbers, are left out. They are the tokenizer's. */
  metadata: Map<string, GgufValue>;
  tensors: GgufTensor[];
}

/** The largest vocabularies take about 15 MiB. */
export const MAX_HEADER_BYTES: number = 128 * MIB;
/** No model has a hundredth of this many keys or tensors in one file. */
const MAX_ENTRIES = 1_000_000;
/** A list with an entry for each layer is shorter than this. */
const MAX_KEPT_LIST = 10_000;
const MAX_DIMENSIONS = 4;
const DEFAULT_ALIGNMENT = 32;
const MAGIC = "GGUF";

const BOOLEAN_TYPE = 7;
const TEXT_TYPE = 8;
const LIST_TYPE = 9;

interface NumberType {
  bytes: number;
  read(view: DataView, at: number): number;
}

const UINT32: NumberType = { bytes: 4, read: (view, at) => view.getUint32(at, true) };
const UINT64: NumberType = { bytes: 8, read: (view, at) => Number(view.getBigUint64(at, true)) };
const NUMBER_TYPES: Record<number, NumberType | undefined> = {
  0: { bytes: 1, read: (view, at) => view.getUint8(at) },
  1: { bytes: 1, read: (view, at) => view.getInt8(at) },
  2: { bytes: 2, read: (view, at) => view.getUint16(at, true) },
  3: { bytes: 2, read: (view, at) => view.getInt16(at, true) },
  4: UINT32,
  5: { bytes: 4, read: (view, at) => view.getInt32(at, true) },
  6: { bytes: 4, read: (view, at) => view.getFloat32(at, true) },
  [BOOLEAN_TYPE]: { bytes: 1, read: (view, at) => view.getUint8(at) },
  10: UINT64,
  11: { bytes: 8, read: (view, at) => Number(view.getBigInt64(at, true)) },
  12: { bytes: 8, read: (view, at) => view.getFloat64(at, true) },
};

/** Ends the reading where the header goes on past the bytes at hand. */
class NeedsMoreBytes extends Error {}

class Cursor {
  readonly #bytes: Buffer;
  readonly #view: DataView;
  readonly #fileBytes: number;
  position = 0;

  constructor(start: Uint8Array, fileBytes: number) {
    this.#bytes = Buffer.from(start.buffer, start.byteOffset, start.length);
    this.#view = new DataView(start.buffer, start.byteOffset, start.length);
    this.#fileBytes = fileBytes;
  }

  /** Moves on by `count` bytes and returns where they start. */
  skip(count: number): number {
    const start = this.position;
    this.position += count;
    if (this.position > this.#fileBytes) throw malformed("its header runs past its end; it is cut short");
    if (this.position > MAX_HEADER_BYTES) {
      throw new TensorError("too-large", `its header is over ${formatBytes(MAX_HEADER_BYTES)}`);
    }
    if (this.position > this.#bytes.length) throw new NeedsMoreBytes();
    return start;
  }

  number(type: NumberType): number {
    return type.read(this.#view, this.skip(type.bytes));
  }

  text(length: number = this.number(UINT64)): string {
    return this.#bytes.toString("utf8", this.skip(length), this.position);
  }
}

/** `start` is the file's first bytes. The result is undefined if the header is longer than they are. */
export function readGgufHeader(start: Uint8Array, fileBytes: number): GgufHeader | undefined {
  const opening = Buffer.from(start.subarray(0, 64)).toString("latin1");
  if (isGitLfsPointer(opening)) throw malformed("it is a Git LFS pointer; run `git lfs pull`");
  if (!opening.startsWith(MAGIC)) throw malformed("it is not a GGUF file");
  try {
    return readHeader(new Cursor(start, fileBytes), fileBytes);
  } catch (error) {
    if (error instanceof NeedsMoreBytes) return undefined;
    throw error;
  }
}

function readHeader(cursor: Cursor, fileBytes: number): GgufHeader {
  cursor.skip(MAGIC.length);
  const version = cursor.number(UINT32);
  if (version !== 2 && version !== 3) {
    const isBigEndian = version > 0 && (version & 0xffff) === 0;
    throw unsupported(
      isBigEndian ? "it is a big-endian GGUF file" : `it has GGUF version ${version}, not 2 or 3`,
    );
  }
  const tensorCount = readCount(cursor, "tensors");
  const metadata = readMetadata(cursor, readCount(cursor, "keys"));
  const entries: TensorEntry[] = [];
  while (entries.length < tensorCount) entries.push(readTensorEntry(cursor));

  const alignment = metadata.get("general.alignment") ?? DEFAULT_ALIGNMENT;
  if (typeof alignment !== "number" || alignment < 1 || !Number.isInteger(Math.log2(alignment))) {
    throw malformed("its general.alignment is not a power of two");
  }
  return {
    metadata,
    tensors: placeTensors(entries, roundUp(cursor.position, alignment), alignment, fileBytes),
  };
}

function readCount(cursor: Cursor, what: string): number {
  const count = cursor.number(UINT64);
  if (count > MAX_ENTRIES) throw malformed(`it claims ${count} ${what}`);
  return count;
}

function readMetadata(cursor: Cursor, count: number): GgufHeader["metadata"] {
  const metadata: GgufHeader["metadata"] = new Map();
  for (let index = 0; index < count; index++) {
    const key = cursor.text();
    if (metadata.has(key)) throw malformed(`it has the key ${quote(key)} twice`);
    const value = readValue(cursor, key);
    if (value !== undefined) metadata.set(key, value);
  }
  return metadata;
}

function readValue(cursor: Cursor, key: string): GgufValue | undefined {
  const type = cursor.number(UINT32);
  if (type === TEXT_TYPE) return cursor.text();
  if (type === LIST_TYPE) return readList(cursor, key);
  const value = cursor.number(numberTypeOf(type, key));
  return type === BOOLEAN_TYPE ? value !== 0 : value;
}

function readList(cursor: Cursor, key: string): number[] | undefined {
  const type = cursor.number(UINT32);
  const length = cursor.number(UINT64);
  if (type === TEXT_TYPE) {
    for (let index = 0; index < length; index++) cursor.skip(cursor.number(UINT64));
    return undefined;
  }
  const numberType = numberTypeOf(type, key);
  if (length <= MAX_KEPT_LIST) return Array.from({ length }, () => cursor.number(numberType));
  cursor.skip(length * numberType.bytes);
  return undefined;
}

function numberTypeOf(type: number, key: string): NumberType {
  const numberType = NUMBER_TYPES[type];
  if (!numberType) throw malformed(`its key ${quote(key)} has a value of the unknown type ${type}`);
  return numberType;
}

/** A tensor as the header lists it. Its offset counts from the start of the tensors' data. */
interface TensorEntry extends Pick<GgufTensor, "name" | "shape" | "offset"> {
  typeId: number;
}

function readTensorEntry(cursor: Cursor): TensorEntry {
  const name = cursor.text();
  const dimensions = cursor.number(UINT32);
  if (dimensions > MAX_DIMENSIONS)
    throw malformed(`its tensor ${quote(name)} claims ${dimensions} dimensions`);
  const shape = Array.from({ length: dimensions }, () => cursor.number(UINT64)).reverse();
  return { name, shape, typeId: cursor.number(UINT32), offset: cursor.number(UINT64) };
}

/** As in llama.cpp, each tensor must start where the one before it ends. That is what shows a false type or size. */
function placeTensors(
  entries: TensorEntry[],
  dataStart: number,
  alignment: number,
  fileBytes: number,
): GgufTensor[] {
  let expectedOffset = 0;
  return entries.map((entry, index) => {
    const { name, shape, typeId, offset } = entry;
    if (offset !== expectedOffset) {
      const where = `at ${offset}, but the tensors before it end at ${expectedOffset}`;
      throw malformed(`its tensor ${quote(name)} is ${where}`);
    }
    // A fork of llama.cpp may have types of its own. Such a tensor reaches to the next one.
    const roomBytes = (entries[index + 1]?.offset ?? fileBytes - dataStart) - offset;
    const bytes = bytesOf(entry) ?? Math.max(1, roomBytes);
    if (dataStart + offset + bytes > fileBytes) {
      throw malformed(`its tensor ${quote(name)} runs past its end; it is cut short`);
    }
    expectedOffset = roundUp(offset + bytes, alignment);
    return {
      name,
      type: GGUF_TYPES[typeId]?.name ?? `type ${typeId}`,
      shape,
      offset: dataStart + offset,
      bytes,
    };
  });
}

function bytesOf({ name, shape, typeId }: TensorEntry): number | undefined {
  const type = GGUF_TYPES[typeId];
  if (!type) return undefined;
  const columns = shape.at(-1) ?? 1;
  if (columns % type.blockWeights !== 0) {
    throw malformed(
      `its tensor ${quote(name)} has rows of ${columns}, which are not whole ${type.name} blocks`,
    );
  }
  return (shape.reduce((product, size) => product * size, 1) / type.blockWeights) * type.blockBytes;
}

function roundUp(value: number, multiple: number): number {
  return Math.ceil(value / multiple) * multiple;
}
