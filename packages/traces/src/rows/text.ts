// Reads a dataset file as text, in pieces, so that a file of any size takes little memory.
import { createReadStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import { pipeline, type Readable } from "node:stream";
import type { TextDecoder } from "node:util";
import { createGunzip } from "node:zlib";
import { codeOf, isGitLfsPointer, KIB, messageOf, textDecoderFor } from "@llmkit/core";
import { TraceError } from "../error.js";
import { badFile } from "./row.js";

/** Small enough that parsing one chunk does not hold up the requests being timed. */
const CHUNK_BYTES = 64 * KIB;
const GZIP_SIGNATURE = 0x1f8b;
/** How much of a file's start is searched for the signs of another format. */
const SIGNATURE_LENGTH = 64;

const SAVE_AS_TEXT = "save it as JSONL or CSV";

/** Files that users take for a dataset, by their first bytes. */
const OTHER_FORMATS = [
  { signature: /^PAR1/, problem: `it is a Parquet file; ${SAVE_AS_TEXT}` },
  { signature: /^ARROW1/, problem: `it is an Arrow file; ${SAVE_AS_TEXT}` },
  { signature: /^PK.\W/, problem: `it is a zip archive or an Excel workbook; ${SAVE_AS_TEXT}` },
  { signature: /^\xd0\xcf.\xe0/, problem: `it is an Excel workbook; ${SAVE_AS_TEXT}` },
  {
    signature: /^\x28\xb5\x2f\xfd|^\xfd7zXZ|^BZh\d1AY/,
    problem: `it is compressed, but not with gzip; ${SAVE_AS_TEXT}`,
  },
];

const NOT_TEXT = "it is not UTF-8 text, or UTF-16 with a byte-order mark; save it as JSONL or CSV in UTF-8";

const PROBLEMS_BY_CODE: Record<string, string> = {
  ENOENT: "no such file",
  ENOTDIR: "no such file",
  EACCES: "permission denied",
  // Replacing such bytes would change the prompts, and with them the token counts.
  ERR_ENCODING_INVALID_ENCODED_DATA: NOT_TEXT,
  Z_BUF_ERROR: "the gzip data is cut short",
  Z_DATA_ERROR: "the gzip data is damaged",
};

/** A file's text in pieces: unzipped, without a byte-order mark, and with `\n` for every line end. */
export async function* readText(path: string, signal?: AbortSignal): AsyncGenerator<string> {
  try {
    let heldReturn = "";
    for await (const piece of decode(path, await openBytes(path))) {
      signal?.throwIfAborted();
      const text = heldReturn + piece;
      // A carriage return at the end is held back, since its line feed may be in the next piece.
      heldReturn = text.endsWith("\r") ? "\r" : "";
      yield text.slice(0, text.length - heldReturn.length).replace(/\r\n?/g, "\n");
    }
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof TraceError) throw cause;
    throw badFile(path, PROBLEMS_BY_CODE[codeOf(cause) ?? ""] ?? messageOf(cause), cause);
  }
}

async function openBytes(path: string): Promise<Readable> {
  const stats = await stat(path);
  if (stats.isDirectory()) throw badFile(path, "it is a folder, not a file");
  if (!stats.isFile()) throw badFile(path, "it is a pipe or a device, but a dataset is read more than once");
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0).finally(() => file.close());
  const bytes = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  if (buffer.readUInt16BE() !== GZIP_SIGNATURE) return bytes;
  // Errors reach the reader through the last stream.
  return pipeline(bytes, createGunzip({ chunkSize: CHUNK_BYTES }), () => undefined);
}

async function* decode(path: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  for await (const chunk of chunks) {
    if (decoder) {
      yield decoder.decode(chunk, { stream: true });
      continue;
    }
    refuseOtherFormats(path, chunk);
    decoder = await textDecoderFor(chunk);
    const text = decoder.decode(chunk, { stream: true });
    // Binary files hold zero bytes, and so does UTF-16 without its mark.
    if (text.slice(0, SIGNATURE_LENGTH).includes("\0")) throw badFile(path, NOT_TEXT);
    yield text;
  }
  // This throws if the file ends inside a character.
  if (decoder) yield decoder.decode();
}

function refuseOtherFormats(path: string, firstChunk: Buffer): void {
  const start = firstChunk.toString("latin1", 0, SIGNATURE_LENGTH);
  if (isGitLfsPointer(start)) throw badFile(path, "it is a Git LFS pointer, not the data; run git lfs pull");
  const format = OTHER_FORMATS.find(({ signature }) => signature.test(start));
  if (format) throw badFile(path, format.problem);
}
