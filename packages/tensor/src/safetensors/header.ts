// A safetensors file is the length of its header in 8 bytes, that header as JSON, and then the tensors' bytes.
import { quote, TensorError } from "../error.js";
import { elementCount } from "../tensor.js";

export const LENGTH_BYTES = 8;
/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;
const MAX_RANK = 64;

const bitsOf = new Map(
  Object.entries({
    4: "F4",
    6: "F6_E2M3 F6_E3M2",
    8: "BOOL U8 I8 F8_E4M3 F8_E5M2 F8_E8M0 F8_E4M3FNUZ F8_E5M2FNUZ",
    16: "U16 I16 F16 BF16",
    32: "U32 I32 F32",
    64: "U64 I64 F64 C64",
  }).flatMap(([bits, names]) => names.split(" ").map((name) => [name, Number(bits)] as const)),
);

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

  const text = bytes.toString("latin1", 0, 64).replace(/^\xef\xbb\xbf/, "");
  if (text.startsWith("version https://git-lfs"))
    throw malformed("it is a Git LFS pointer, not the weights; run `git lfs pull`");
  if (/^\s*<[!?a-z]{4}/i.test(text)) throw malformed("it is a web page, not safetensors");
  if (text.startsWith("PK\x03\x04")) throw malformed("it is a zip or a PyTorch pickle, not safetensors");
  if (text.startsWith("GGUF")) throw malformed("it is GGUF, not safetensors");
  const limit = length > MAX_HEADER_BYTES ? "the format allows 100 MB" : `the file has ${fileBytes}`;
  throw malformed(`its header claims ${length} bytes, and ${limit}`);
}

/** The tensors of a file, by name. They must account for every byte of it, as the format demands. */
export function readSafetensorsHeader(start: Uint8Array, fileBytes: number): Map<string, StoredTensor> {
  const dataAt = safetensorsHeaderBytes(start, fileBytes);
  const tensors = new Map<string, StoredTensor>();
  for (const [name, entry] of Object.entries(parseObject(start.subarray(LENGTH_BYTES, dataAt)))) {
    if (name !== "__metadata__") tensors.set(name, readEntry(name, entry, dataAt));
  }

  let end = dataAt;
  const inOrder = [...tensors].sort(([, a], [, b]) => a.offset - b.offset || a.byteLength - b.byteLength);
  for (const [name, { offset, byteLength }] of inOrder) {
    if (offset !== end)
      throw malformed(`${quote(name)} ${offset < end ? "overlaps another" : "follows a gap"}`);
    end += byteLength;
  }
  if (end > fileBytes)
    throw malformed(`it is truncated: it has ${fileBytes} bytes of the ${end} that its header lists`);
  if (end < fileBytes) throw malformed(`it has ${fileBytes - end} bytes beyond those that its header lists`);
  return tensors;
}

function parseObject(bytes: Uint8Array): object {
  try {
    const json = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(bytes));
    if (typeof json === "object" && json !== null && !Array.isArray(json)) return json;
  } catch {
    // One message serves both.
  }
  throw malformed("its header is not a JSON object");
}

function readEntry(name: string, entry: unknown, dataAt: number): StoredTensor {
  const { dtype, shape, data_offsets: range } = (entry ?? {}) as Record<string, unknown>;
  if (
    typeof dtype !== "string" ||
    !isSizes(shape) ||
    !isSizes(range) ||
    range.length !== 2 ||
    range[0] > range[1]
  )
    throw malformed(`${quote(name)} has no valid dtype, shape and data_offsets`);
  const bits = bitsOf.get(dtype);
  if (bits === undefined)
    throw new TensorError("unsupported", `${quote(name)} has the unknown dtype ${quote(dtype)}`);
  const [byteLength, needed] = [range[1] - range[0], (elementCount(shape) * bits) / 8];
  if (byteLength !== needed)
    throw malformed(
      `${quote(name)} is given ${byteLength} bytes, but ${dtype} [${shape.join(", ")}] takes ${needed}`,
    );
  return { dtype, shape, offset: dataAt + range[0], byteLength };
}

function isSizes(value: unknown): value is number[] {
  return (
    Array.isArray(value) &&
    value.length <= MAX_RANK &&
    value.every((size) => Number.isSafeInteger(size) && size >= 0)
  );
}

function malformed(problem: string): TensorError {
  return new TensorError("malformed", problem);
}
