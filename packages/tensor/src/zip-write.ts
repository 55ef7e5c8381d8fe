// Writes an uncompressed zip without copying its contents, which zip libraries would.
import { crc32 } from "node:zlib";
import { TensorError } from "./error.js";
import { directoryRecord, endRecord, localHeader, ZIP64_MARKER } from "./zip-format.js";

// PyTorch aligns each entry's content, by padding its header with an extra field tagged "FB".
const ALIGNMENT = 64;
const PADDING_TAG = 0x4246;
/** An extra field starts with its tag and its length, in two bytes each. */
const EXTRA_FIELD_HEADER_BYTES = 4;
/** Version 2.0 of the format. */
const ZIP_VERSION = 20;
/** The earliest MS-DOS date. A fixed date makes the same contents give the same bytes. */
const JANUARY_1980 = 0x21;

/** The zip as pieces to join or to send in turn. The contents are among the pieces, uncopied. */
export function writeZip(entries: readonly (readonly [name: string, content: Uint8Array])[]): Uint8Array[] {
  const pieces: Uint8Array[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  let directorySize = 0;
  for (const [name, content] of entries) {
    const header = makeLocalHeader(name, content, offset);
    const record = makeDirectoryRecord(header, name, offset);
    pieces.push(header, content);
    directory.push(record);
    offset += header.length + content.length;
    directorySize += record.length;
  }
  const end = makeEndRecord(entries.length, directorySize, offset);
  return [...pieces, Buffer.concat([...directory, end])];
}

function makeLocalHeader(name: string, content: Uint8Array, offset: number): Buffer {
  const nameLength = Buffer.byteLength(name);
  const extraFieldAt = localHeader.size + nameLength;
  const unpaddedSize = extraFieldAt + EXTRA_FIELD_HEADER_BYTES;
  const padding = (ALIGNMENT - ((offset + unpaddedSize) % ALIGNMENT)) % ALIGNMENT;
  const header = pooledZeros(unpaddedSize + padding);
  if (offset + header.length + content.length >= ZIP64_MARKER) {
    throw new TensorError("too-large", "zips past 4 GiB are not written");
  }
  header.writeUInt32LE(localHeader.signature, 0);
  header.writeUInt16LE(ZIP_VERSION, localHeader.versionNeededAt);
  header.writeUInt16LE(JANUARY_1980, localHeader.dateAt);
  header.writeUInt32LE(content.length === 0 ? 0 : crc32(content), localHeader.checksumAt);
  header.writeUInt32LE(content.length, localHeader.storedSizeAt);
  header.writeUInt32LE(content.length, localHeader.fullSizeAt);
  header.writeUInt16LE(nameLength, localHeader.nameLengthAt);
  header.writeUInt16LE(EXTRA_FIELD_HEADER_BYTES + padding, localHeader.extraLengthAt);
  header.write(name, localHeader.size);
  header.writeUInt16LE(PADDING_TAG, extraFieldAt);
  header.writeUInt16LE(padding, extraFieldAt + 2);
  return header;
}

function makeDirectoryRecord(header: Buffer, name: string, headerOffset: number): Buffer {
  const record = pooledZeros(directoryRecord.size + Buffer.byteLength(name));
  record.writeUInt32LE(directoryRecord.signature, 0);
  record.writeUInt16LE(ZIP_VERSION, directoryRecord.versionMadeByAt);
  // From the version needed to the name's length, the two records agree.
  header.copy(
    record,
    directoryRecord.versionNeededAt,
    localHeader.versionNeededAt,
    localHeader.extraLengthAt,
  );
  record.writeUInt32LE(headerOffset, directoryRecord.headerOffsetAt);
  record.write(name, directoryRecord.size);
  return record;
}

function makeEndRecord(entries: number, directorySize: number, directoryOffset: number): Buffer {
  const record = pooledZeros(endRecord.size);
  record.writeUInt32LE(endRecord.signature, 0);
  record.writeUInt16LE(entries, endRecord.entriesOnDiskAt);
  record.writeUInt16LE(entries, endRecord.entriesAt);
  record.writeUInt32LE(directorySize, endRecord.directorySizeAt);
  record.writeUInt32LE(directoryOffset, endRecord.directoryOffsetAt);
  return record;
}

/** Every reply writes a zip, and a small buffer from Node's pool costs less than `Buffer.alloc`. */
function pooledZeros(bytes: number): Buffer {
  return Buffer.allocUnsafe(bytes).fill(0);
}
