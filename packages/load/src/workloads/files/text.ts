import { isAscii } from "node:buffer";
import { createReadStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import { pipeline, type Readable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { createGunzip } from "node:zlib";
import { codeOf, messageOf } from "@llmkit/core";
import { LoadError } from "../../error.js";
import { badFile } from "./row.js";

/** Small enough that parsing one chunk does not hold up the requests being timed. */
const CHUNK_BYTES = 64 * 1024;

const otherFormats: [start: RegExp, name: string][] = [
  [/^PAR1/, "a Parquet file"],
  [/^ARROW1/, "an Arrow file"],
  [/^PK.\W/, "a zip archive or an Excel workbook"],
  [/^\xd0\xcf.\xe0/, "an Excel workbook"],
  [/^\x28\xb5\x2f\xfd|^\xfd7zXZ|^BZh\d1AY/, "compressed, but not with gzip"],
];

const reasons: Record<string, string> = {
  ENOENT: "no such file",
  ENOTDIR: "no such file",
  EACCES: "permission denied",
  Z_BUF_ERROR: "the gzip data is cut short",
  Z_DATA_ERROR: "the gzip data is damaged",
};

/** A file's text in pieces, whatever its encoding, unzipped, without a BOM and with `\n` for every line end. */
export async function* readText(path: string, signal?: AbortSignal): AsyncGenerator<string> {
  try {
    let held = "";
    for await (const piece of decode(path, await openBytes(path))) {
      signal?.throwIfAborted();
      const text = held + piece;
      // Its `\n` may be in the next piece.
      held = text.endsWith("\r") ? "\r" : "";
      yield (held ? text.slice(0, -1) : text).replace(/\r\n?/g, "\n");
    }
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof LoadError) throw cause;
    throw badFile(path, reasons[codeOf(cause) ?? ""] ?? messageOf(cause), cause);
  }
}

async function openBytes(path: string): Promise<Readable> {
  const stats = await stat(path);
  if (stats.isDirectory()) throw badFile(path, "it is a folder, not a file");
  if (!stats.isFile()) throw badFile(path, "it is a pipe or a device, but a dataset is read more than once");
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(2), 0, 2, 0).finally(() => file.close());
  const bytes = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  if (buffer.readUInt16BE() !== 0x1f8b) return bytes;
  // Errors reach the reader through the last stream.
  return pipeline(bytes, createGunzip({ chunkSize: CHUNK_BYTES }), () => undefined);
}

type Decoder = (bytes: Buffer) => string;

/** ASCII fits every 8-bit encoding, so the choice waits for the first other byte, and for the chunk after it. */
async function* decode(path: string, chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: Decoder | undefined;
  let undecided: Buffer | undefined;
  let isFirst = true;
  for await (const chunk of chunks) {
    if (isFirst) decoder = decoderByStart(path, chunk);
    isFirst = false;
    if (decoder) yield decoder(chunk);
    else if (undecided) {
      const bytes = Buffer.concat([undecided, chunk]);
      decoder = decoderByContent(bytes, false);
      yield decoder(bytes);
    } else if (isAscii(chunk)) yield chunk.toString("latin1");
    else undecided = chunk;
  }
  if (!decoder && undecided) yield decoderByContent(undecided, true)(undecided);
}

function decoderByStart(path: string, bytes: Buffer): Decoder | undefined {
  const start = bytes.toString("latin1", 0, 64);
  const other = otherFormats.find(([pattern]) => pattern.test(start));
  if (other) throw badFile(path, `it is ${other[1]}; save it as JSONL or CSV`);
  if (start.startsWith("version https://git-lfs")) {
    throw badFile(path, "it is a Git LFS pointer, not the data; run git lfs pull");
  }
  if (/^\xef\xbb\xbf/.test(start)) return streaming("utf-8");
  if (/^(\xff\xfe[^\0]|[^\0]\0[^\0]\0)/.test(start)) return streaming("utf-16le");
  if (/^(\xfe\xff|\0[^\0]\0[^\0])/.test(start)) return streaming("utf-16be");
  if (start.includes("\0")) throw badFile(path, "it is not UTF-8 or UTF-16 text; save it as JSONL or CSV");
  return undefined;
}

/** Text that has bad UTF-8 sequences and no good ones is what Excel saves as plain "CSV" in the West. */
function decoderByContent(bytes: Buffer, isWhole: boolean): Decoder {
  const utf8 = new StringDecoder("utf8");
  const text = isWhole ? bytes.toString() : new StringDecoder("utf8").write(bytes);
  const isUtf8 = /[\u0080-\ufffc]/.test(text) || bytes.includes("\ufffd");
  return isUtf8 ? (chunk) => utf8.write(chunk) : streaming("windows-1252");
}

function streaming(encoding: string): Decoder {
  const decoder = new TextDecoder(encoding);
  return (bytes) => decoder.decode(bytes, { stream: true });
}
