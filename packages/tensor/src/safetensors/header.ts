// A safetensors file is the length of its header in 8 bytes, that header as JSON, and then the tensors' bytes.
import { isGitLfsPointer, isObject } from "@llmkit/core";
import { malformed, quote, unsupported } from "../error.js";
import { elementCount } from "../tensor.js";

export const LENGTH_BYTES = 8;
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const MAX_DIMENSIONS = 64;
/** This much of a file's start is enough to tell what it is in place of safetensors. */
const SNIFFED_BYTES = 64;

const dtypesByBits = [
  { bits: 4, names: ["F4"] },
  { bits: 6, names: ["F6_E2M3", "F6_E3M2"] },
  { bits: 8, names: ["BOOL", "U8", "I8", "F8_E4M3", "F8_E5M2", "F8_E8M0", "F8_E4M3FNUZ", "F8_E5M2FNUZ"] },
  { bits: 16, names: ["U16", "I16", "F16", "BF16"] },
  { bits: 32, names: ["U32", "I32", "F32"] },
  { bits: 64, names: ["U64", "I64", "F64", "C64"] },
];
const bitsPerElement = new Map(dtypesByBits.flatMap(({ bits, names }) => names.map((name) => [name, bits])));

/** Where a tensor lies in its file. */
export interface StoredTensor {
  /** The format's name, such as `BF16` or `F8_E4M3`. */
  dtype: string;
  shape: number[];
  /** From the start of the file. */
  offset: number;
  byteLength: number;
}

/** How much of a file `readSafetensorsHeader` needs. Give it the first 64 bytes, or the whole of a shorter file. */
export function safetensorsHeaderBytes(start: Uint8Array, fileBytes: number): number {
  const bytes = Buffer.from(start.buffer, start.byteOffset, start.length);
  if (bytes.length < LENGTH_BYTES) throw malformed(`it has only ${fileBytes} bytes`);
  const length = bytes.readBigUInt64LE();
  if (length <= MAX_HEADER_BYTES && length <= fileBytes - LENGTH_BYTES) return LENGTH_BYTES + Number(length);

  const otherFormat = describeOtherFormat(bytes);
  if (otherFormat) throw malformed(otherFormat);
  const limit = length > MAX_HEADER_BYTES ? "the format allows 100 MB" : `the file has ${fileBytes}`;
  throw malformed(`its header claims ${length} bytes, and ${limit}`);
}

/** Recognises the files that turn up under a shard's name by mistake. */
function describeOtherFormat(start: Buffer): string | undefined {
  const utf8Mark = /^\xef\xbb\xbf/;
  const text = start.toString("latin1", 0, SNIFFED_BYTES).replace(utf8Mark, "");
  if (isGitLfsPointer(text)) {
    return "it is a Git LFS pointer, not the weights; run `git lfs pull`";
  }
  if (/^\s*<[!?a-z]{4}/i.test(text)) return "it is a web page, not safetensors";
  if (text.startsWith("PK\x03\x04")) return "it is a zip or a PyTorch pickle, not safetensors";
  if (text.startsWith("GGUF")) return "it is GGUF, not safetensors";
  return undefined;
}

/** The tensors of a file, by name. They must account for every byte of it, as the format demands. */
export function readSafetensorsHeader(start: Uint8Array, fileBytes: number): Map<string, StoredTensor> {
  const dataStart = safetensorsHeaderBytes(start, fileBytes);
  const tensors = new Map<string, StoredTensor>();
  for (const [name, entry] of Object.entries(parseObject(start.subarray(LENGTH_BYTES, dataStart)))) {
    if (name !== "__metadata__") tensors.set(name, readEntry(name, entry, dataStart));
  }
  checkCoverage(tensors, dataStart, fileBytes);
  return tensors;
}

function checkCoverage(tensors: Map<string, StoredTensor>, dataStart: number, fileBytes: number): void {
  let end = dataStart;
  const inOrder = [...tensors].sort(([, a], [, b]) => a.offset - b.offset || a.byteLength - b.byteLength);
  for (const [name, { offset, byteLength }] of inOrder) {
    if (offset < end) throw malformed(`${quote(name)} overlaps another`);
    if (offset > end) throw malformed(`${quote(name)} follows a gap`);
    end += byteLength;
  }
  if (end > fileBytes) {
    throw malformed(`it is truncated: it has ${fileBytes} bytes of the ${end} that its header lists`);
  }
  if (end < fileBytes) throw malformed(`it has ${fileBytes - end} bytes beyond those that its header lists`);
}

function parseObject(bytes: Uint8Array): object {
  try {
    const json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
    if (isObject(json)) return json;
  } catch {
    // Bytes that are not JSON get the same error as JSON that is not an object.
  }
  throw malformed("its header is not a JSON object");
}

function readEntry(name: string, entry: unknown, dataStart: number): StoredTensor {
  const { dtype, shape, data_offsets: range } = (entry ?? {}) as Record<string, unknown>;
  if (typeof dtype !== "string" || !isSizes(shape) || !isRange(range)) {
    throw malformed(`${quote(name)} has no valid dtype, shape and data_offsets`);
  }
  const bits = bitsPerElement.get(dtype);
  if (bits === undefined) throw unsupported(`${quote(name)} has the unknown dtype ${quote(dtype)}`);

  const [start, end] = range;
  const byteLength = end - start;
  const needed = (elementCount(shape) * bits) / 8;
  if (byteLength !== needed) {
    throw malformed(
      `${quote(name)} is given ${byteLength} bytes, but ${dtype} [${shape.join(", ")}] takes ${needed}`,
    );
  }
  return { dtype, shape, offset: dataStart + start, byteLength };
}

function isRange(value: unknown): value is [start: number, end: number] {
  return isSizes(value) && value.length === 2 && value[0] <= value[1];
}

function isSizes(value: unknown): value is number[] {
  return (
    Array.isArray(value) &&
    value.length <= MAX_DIMENSIONS &&
    value.every((size) => Number.isSafeInteger(size) && size >= 0)
  );
}
