// Zip libraries copy each entry. A request's tensor is used where it lies, so this reads stored entries in place.
import { crc32, inflateRawSync } from "node:zlib";
import { ByteReader } from "./byte-reader.js";
import { quote, TensorError } from "./error.js";
import { DIRECTORY_ENTRY, END_OF_DIRECTORY, END_SIZE, LOCAL_HEADER } from "./zip-format.js";

const END_64 = 0x06064b50;
const END_64_LOCATOR = 0x07064b50;
const LOCATOR_SIZE = 20;
const LONGEST_COMMENT = 0xffff;
const [STORED, DEFLATED] = [0, 8];

/** Entry names, each with a function that checks the entry and returns a view of its bytes. */
export type ZipEntries = Map<string, () => Uint8Array>;

/** Deflated entries are read only if `maxInflatedBytes` allows them a size. */
export function readZip(bytes: Uint8Array, maxEntries: number, maxInflatedBytes = 0): ZipEntries {
  const { count, offset } = findDirectory(bytes);
  if (count > maxEntries) {
    throw new TensorError("unsupported", `the zip has ${count} entries; the limit is ${maxEntries}`);
  }
  const entries: ZipEntries = new Map();
  const reader = new ByteReader(bytes, "the zip directory", offset);
  for (let i = 0; i < count; i++) {
    const entry = readDirectoryEntry(reader);
    if (entries.has(entry.name)) throw new TensorError("malformed", `the zip has ${quote(entry.name)} twice`);
    entries.set(entry.name, () => contentOf(entry, bytes, maxInflatedBytes));
  }
  return entries;
}

function findDirectory(bytes: Uint8Array): { count: number; offset: number } {
  const reader = new ByteReader(bytes, "the zip");
  const signatureAt = (position: number): number => {
    reader.position = position;
    return reader.uint(4);
  };
  const earliest = Math.max(0, bytes.length - END_SIZE - LONGEST_COMMENT);
  let end = bytes.length - END_SIZE;
  while (end >= earliest && signatureAt(end) !== END_OF_DIRECTORY) end--;
  if (end < earliest)
    throw new TensorError("malformed", "the zip is truncated: it has no directory at its end");

  if (end >= LOCATOR_SIZE && signatureAt(end - LOCATOR_SIZE) === END_64_LOCATOR) {
    reader.skip(4);
    if (signatureAt(reader.uint64()) !== END_64)
      throw new TensorError("malformed", "the zip64 record is corrupt");
    reader.skip(28);
    const count = reader.uint64();
    reader.skip(8);
    return { count, offset: reader.uint64() };
  }
  reader.position = end + 10;
  const count = reader.uint(2);
  reader.skip(4);
  return { count, offset: reader.uint(4) };
}

interface Entry {
  name: string;
  /** Undefined if it is encrypted. */
  method?: number;
  checksum: number;
  size: number;
  headerOffset: number;
}

function readDirectoryEntry(reader: ByteReader): Entry {
  if (reader.uint(4) !== DIRECTORY_ENTRY) throw new TensorError("malformed", "the zip directory is corrupt");
  reader.skip(4);
  const encrypted = (reader.uint(2) & 1) === 1;
  const method = reader.uint(2);
  reader.skip(4);
  const checksum = reader.uint(4);
  const size = reader.uint(4);
  reader.skip(4);
  const nameLength = reader.uint(2);
  const extraLength = reader.uint(2) + reader.uint(2);
  reader.skip(8);
  const headerOffset = reader.uint(4);
  const name = reader.text(nameLength);
  reader.skip(extraLength);
  if (size === 0xffffffff || headerOffset === 0xffffffff) {
    throw new TensorError("too-large", "zip entries past 4 GiB are not read");
  }
  return { name, method: encrypted ? undefined : method, checksum, size, headerOffset };
}

function contentOf(entry: Entry, bytes: Uint8Array, maxInflatedBytes: number): Uint8Array {
  const what = `zip entry ${quote(entry.name)}`;
  const inflates = entry.method === DEFLATED && maxInflatedBytes > 0;
  if (entry.method !== STORED && !inflates)
    throw new TensorError("unsupported", `${what} is compressed or encrypted`);
  const reader = new ByteReader(bytes, what, entry.headerOffset);
  if (reader.uint(4) !== LOCAL_HEADER) throw new TensorError("malformed", `${what} has a corrupt header`);
  reader.skip(22);
  reader.skip(reader.uint(2) + reader.uint(2));
  const stored = reader.bytes(entry.size);
  const content = inflates ? inflate(stored, what, maxInflatedBytes) : stored;
  // PyTorch writes 0 when its checksums are switched off.
  if (entry.checksum !== 0 && (content.length === 0 || crc32(content) !== entry.checksum)) {
    throw new TensorError("malformed", `${what} fails its checksum`);
  }
  return content;
}

function inflate(bytes: Uint8Array, what: string, maxOutputLength: number): Uint8Array {
  try {
    return inflateRawSync(bytes, { maxOutputLength });
  } catch (error) {
    if (error instanceof RangeError)
      throw new TensorError("too-large", `${what} expands beyond ${maxOutputLength} bytes`);
    throw new TensorError("malformed", `${what} cannot be decompressed`);
  }
}
