import { crc32 } from "node:zlib";
import { TensorError } from "./error.js";
import {
  DIRECTORY_ENTRY,
  DIRECTORY_ENTRY_SIZE,
  END_OF_DIRECTORY,
  END_SIZE,
  LOCAL_HEADER,
  LOCAL_HEADER_SIZE,
} from "./zip-format.js";

// PyTorch aligns each entry's content, padding with an extra field tagged "FB".
const ALIGNMENT = 64;
const PADDING_TAG = 0x4246;
const ZIP_VERSION = 20;
const JANUARY_1980 = 0x21;

/** An uncompressed zip, as pieces to join or to send in turn. Contents are among the pieces, uncopied. */
export function writeZip(entries: readonly (readonly [name: string, content: Uint8Array])[]): Uint8Array[] {
  const pieces: Uint8Array[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const [name, content] of entries) {
    const nameEnd = LOCAL_HEADER_SIZE + Buffer.byteLength(name);
    const padding = (ALIGNMENT - ((offset + nameEnd + 4) % ALIGNMENT)) % ALIGNMENT;
    const header = Buffer.allocUnsafe(nameEnd + 4 + padding).fill(0);
    if (offset + header.length + content.length >= 0xffffffff) {
      throw new TensorError("too-large", "zips past 4 GiB are not written");
    }
    header.writeUInt32LE(LOCAL_HEADER, 0);
    header.writeUInt16LE(ZIP_VERSION, 4);
    header.writeUInt16LE(JANUARY_1980, 12);
    header.writeUInt32LE(content.length === 0 ? 0 : crc32(content), 14);
    header.writeUInt32LE(content.length, 18);
    header.writeUInt32LE(content.length, 22);
    header.writeUInt16LE(header.write(name, LOCAL_HEADER_SIZE), 26);
    header.writeUInt16LE(4 + padding, 28);
    header.writeUInt16LE(PADDING_TAG, nameEnd);
    header.writeUInt16LE(padding, nameEnd + 2);
    pieces.push(header, content);
    directory.push(directoryEntry(header, name, offset));
    offset += header.length + content.length;
  }

  const end = Buffer.alloc(END_SIZE);
  const tail = Buffer.concat([...directory, end]);
  const at = tail.length - END_SIZE;
  tail.writeUInt32LE(END_OF_DIRECTORY, at);
  tail.writeUInt16LE(entries.length, at + 8);
  tail.writeUInt16LE(entries.length, at + 10);
  tail.writeUInt32LE(at, at + 12);
  tail.writeUInt32LE(offset, at + 16);
  return [...pieces, tail];
}

function directoryEntry(header: Buffer, name: string, headerOffset: number): Buffer {
  const entry = Buffer.allocUnsafe(DIRECTORY_ENTRY_SIZE + Buffer.byteLength(name)).fill(0);
  entry.writeUInt32LE(DIRECTORY_ENTRY, 0);
  entry.writeUInt16LE(ZIP_VERSION, 4);
  // From the version needed to the name's length, the two records agree.
  header.copy(entry, 6, 4, 28);
  entry.writeUInt32LE(headerOffset, 42);
  entry.write(name, DIRECTORY_ENTRY_SIZE);
  return entry;
}
