import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { TextDecoder } from "node:util";
import { CoreError, codeOf, messageOf } from "./error.js";
import { formatBytes } from "./sizes.js";

export interface DecodeOptions {
  /** Turns damaged bytes into U+FFFD, as suits a log. By default they are an error. */
  isLenient?: boolean;
}

/** A decoder for the text that begins with `start`: UTF-16 after its byte-order mark, and otherwise UTF-8. */
export async function textDecoderFor(
  start: Uint8Array,
  { isLenient = false }: DecodeOptions = {},
): Promise<TextDecoder> {
  // It is loaded here, so that --help does not wait for it.
  const { getBOMEncoding } = await import("@exodus/bytes/encoding-lite.js");
  return new TextDecoder(getBOMEncoding(start) ?? "utf-8", { fatal: !isLenient });
}

/** Reads a user's file of at most `maxBytes`. PowerShell's redirects write UTF-16 with a byte-order mark. */
export async function readTextFile(path: string, maxBytes: number): Promise<string> {
  const bytes = await readBounded(path, maxBytes);
  const decoder = await textDecoderFor(bytes);
  try {
    return decoder.decode(bytes);
  } catch (cause) {
    throw new CoreError("not-text", `${path} is not UTF-8 or UTF-16 text; save it as UTF-8`, { cause });
  }
}

/** A file or a pipe, refused once it passes `maxBytes`. */
export async function readBounded(path: string, maxBytes: number): Promise<Buffer> {
  try {
    const tooLarge = new Error(`it is larger than ${formatBytes(maxBytes)}`);
    if ((await stat(path)).size > maxBytes) throw tooLarge;
    // A pipe has no size until it is read.
    const bytes = await buffer(createReadStream(path, { end: maxBytes }));
    if (bytes.length > maxBytes) throw tooLarge;
    return bytes;
  } catch (cause) {
    const reasons: Record<string, string> = { ENOENT: "no such file", EISDIR: "it is a folder" };
    const reason = reasons[codeOf(cause) ?? ""] ?? messageOf(cause);
    throw new CoreError("unreadable", `cannot read ${path}: ${reason}`, { cause });
  }
}

/** Whether a file's text begins as the stub that a clone without Git LFS has in place of a large file. */
export function isGitLfsPointer(start: string): boolean {
  return start.startsWith("version https://git-lfs");
}
