import { MIB, messageOf, readBounded, textDecoderFor } from "@llmkit/core";
import { ResultError } from "./error.js";

// Half of the longest string that V8 can hold.
export const MAX_JSON_BYTES: number = 256 * MIB;

export async function readResultText(path: string): Promise<string> {
  const bytes = await readBounded(path, MAX_JSON_BYTES).catch((cause) => {
    throw new ResultError("unreadable", messageOf(cause), { cause });
  });
  if (isGzip(bytes)) throw new ResultError("invalid-result", `${path} is compressed; unpack it with gunzip`);

  const decoder = await textDecoderFor(bytes);
  try {
    // A stream may end inside a character. A file that was cut there is then reported as truncated JSON.
    return decoder.decode(bytes, { stream: true });
  } catch (cause) {
    throw wrongEncoding(path, cause);
  }
}

export function wrongEncoding(origin: string, cause?: unknown): ResultError {
  const message = `${origin} is not UTF-8 text, or UTF-16 with a byte-order mark; if it is JSON, save it as UTF-8`;
  return new ResultError("invalid-result", message, { cause });
}

/** RFC 1952 starts every gzip file with these two bytes. */
function isGzip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}
