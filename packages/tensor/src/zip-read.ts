// Zip libraries copy each entry. A request's tensor is used where it lies, so this reads stored entries in place.
import { crc32, inflateRawSync } from "node:zlib";
import { ByteReader } from "./byte-reader.js";
import { malformed, quote, TensorError, unsupported } from "./error.js";
import {
  directoryRecord,
  endRecord,
  localHeader,
  ZIP64_MARKER,
  zip64EndRecord,
  zip64Locator,
} from "./zip-format.js";

const MAX_COMMENT_BYTES = 0xffff;
const METHOD_STORED = 0;
const METHOD_DEFLATED = 8;
const ENCRYPTED_FLAG = 1;

/** Entry names, each with a function that checks the entry and returns a view of its bytes. */
export type ZipEntries = Map<string, () => Uint8Array>;

interface ZipEntry {
  name: string;
  isEncrypted: boolean;
  method: number;
  checksum: number;
  storedSize: number;
  headerOffset: number;
}

/** Deflated entries are read only if `maxInflatedBytes` allows them a size. */
export function readZip(bytes: Uint8Array, maxEntries: number, maxInflatedBytes = 0): ZipEntries {
  const { count, offset } = findDirectory(bytes);
  if (count > maxEntries) throw unsupported(`the zip has ${count} entries; the limit is ${maxEntries}`);

  const entries: ZipEntries = new Map();
  const reader = new ByteReader(bytes, "the zip directory", offset);
  for (let i = 0; i < count; i++) {
    const entry = readDirectoryRecord(reader);
    if (entries.has(entry.name)) throw malformed(`the zip has ${quote(entry.name)} twice`);
    entries.set(entry.name, () => contentOf(entry, bytes, maxInflatedBytes));
  }
  return entries;
}

function findDirectory(bytes: Uint8Array): { count: number; offset: number } {
  const reader = new ByteReader(bytes, "the zip");
  // A comment may follow the end record, so the record is searched for backwards.
  const earliest = Math.max(0, bytes.length - endRecord.size - MAX_COMMENT_BYTES);
  let end = bytes.length - endRecord.size;
  while (end >= earliest && reader.seek(end).uint(4) !== endRecord.signature) end--;
  if (end < earliest) throw malformed("the zip is truncated: it has no directory at its end");

  const locator = end - zip64Locator.size;
  const isZip64 = locator >= 0 && reader.seek(locator).uint(4) === zip64Locator.signature;
  if (!isZip64) {
    return {
      count: reader.seek(end + endRecord.entriesAt).uint(2),
      offset: reader.seek(end + endRecord.directoryOffsetAt).uint(4),
    };
  }

  const zip64End = reader.seek(locator + zip64Locator.recordOffsetAt).uint64();
  if (reader.seek(zip64End).uint(4) !== zip64EndRecord.signature) {
    throw malformed("the zip64 record is corrupt");
  }
  return {
    count: reader.seek(zip64End + zip64EndRecord.entriesAt).uint64(),
    offset: reader.seek(zip64End + zip64EndRecord.directoryOffsetAt).uint64(),
  };
}

/** Reads the record at the reader's position, and leaves the reader at the next one. */
function readDirectoryRecord(reader: ByteReader): ZipEntry {
  const start = reader.position;
  if (reader.uint(4) !== directoryRecord.signature) throw malformed("the zip directory is corrupt");
  const flags = reader.seek(start + directoryRecord.flagsAt).uint(2);
  const method = reader.seek(start + directoryRecord.methodAt).uint(2);
  const checksum = reader.seek(start + directoryRecord.checksumAt).uint(4);
  const storedSize = reader.seek(start + directoryRecord.storedSizeAt).uint(4);
  const nameLength = reader.seek(start + directoryRecord.nameLengthAt).uint(2);
  const extraLength = reader.seek(start + directoryRecord.extraLengthAt).uint(2);
  const commentLength = reader.seek(start + directoryRecord.commentLengthAt).uint(2);
  const headerOffset = reader.seek(start + directoryRecord.headerOffsetAt).uint(4);
  const name = reader.seek(start + directoryRecord.size).text(nameLength);
  reader.skip(extraLength + commentLength);

  if (storedSize === ZIP64_MARKER || headerOffset === ZIP64_MARKER) {
    throw new TensorError("too-large", "zip entries past 4 GiB are not read");
  }
  return { name, isEncrypted: (flags & ENCRYPTED_FLAG) !== 0, method, checksum, storedSize, headerOffset };
}

function contentOf(entry: ZipEntry, bytes: Uint8Array, maxInflatedBytes: number): Uint8Array {
  const what = `zip entry ${quote(entry.name)}`;
  const inflates = entry.method === METHOD_DEFLATED && maxInflatedBytes > 0;
  const isReadable = !entry.isEncrypted && (entry.method === METHOD_STORED || inflates);
  if (!isReadable) throw unsupported(`${what} is compressed or encrypted`);

  const start = entry.headerOffset;
  const reader = new ByteReader(bytes, what, start);
  if (reader.uint(4) !== localHeader.signature) throw malformed(`${what} has a corrupt header`);
  const nameLength = reader.seek(start + localHeader.nameLengthAt).uint(2);
  const extraLength = reader.seek(start + localHeader.extraLengthAt).uint(2);
  const stored = reader.seek(start + localHeader.size + nameLength + extraLength).bytes(entry.storedSize);
  const content = inflates ? inflate(stored, what, maxInflatedBytes) : stored;

  // PyTorch writes 0 when its checksums are switched off.
  if (entry.checksum !== 0 && (content.length === 0 || crc32(content) !== entry.checksum)) {
    throw malformed(`${what} fails its checksum`);
  }
  return content;
}

function inflate(bytes: Uint8Array, what: string, maxOutputLength: number): Uint8Array {
  try {
    return inflateRawSync(bytes, { maxOutputLength });
  } catch (error) {
    if (error instanceof RangeError) {
      throw new TensorError("too-large", `${what} expands beyond ${maxOutputLength} bytes`);
    }
    throw malformed(`${what} cannot be decompressed`);
  }
}
