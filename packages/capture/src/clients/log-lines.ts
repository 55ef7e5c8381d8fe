// Reads a log of any size in pieces that hold whole lines.
import { createReadStream } from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { textDecoderFor } from "@llmkit/core";

/** How much of an error's line is compared. */
export const MAX_ERROR_CHARS = 500;
/** A longer line is given in parts, which overlap by the length of an error. */
const MAX_LINE_CHARS = 65_536;
/** The digits of the longest number that a setting can have. */
const MAX_NUMBER_CHARS = 20;

/** Each piece starts and ends with a line break. */
export async function* readWholeLines(path: string): AsyncGenerator<string> {
  let decode: ((bytes: Buffer) => string) | undefined;
  let rest = "\n";
  for await (const bytes of createReadStream(path)) {
    decode ??= await decoderFor(bytes);
    // Progress bars end their lines with a carriage return alone.
    const text = rest + decode(bytes).replaceAll("\r", "\n");
    const lastBreak = text.lastIndexOf("\n");
    if (lastBreak > 0) yield text.slice(0, lastBreak + 1);
    rest = text.slice(lastBreak);
    if (rest.length <= MAX_LINE_CHARS) continue;
    // A number that is cut here is left out, and comes whole in the next part.
    const tail = rest.slice(-MAX_NUMBER_CHARS).replace(/\d+$/, "");
    yield `${rest.slice(0, -MAX_NUMBER_CHARS)}${tail}\n`;
    rest = `\n${rest.slice(-MAX_ERROR_CHARS)}`;
  }
  yield `${rest}\n`;
}

async function decoderFor(start: Buffer): Promise<(bytes: Buffer) => string> {
  const decoder = await textDecoderFor(start, { isLenient: true });
  if (decoder.encoding !== "utf-8") return (bytes) => decoder.decode(bytes, { stream: true });
  // Read as UTF-8, UTF-16 without its mark would match nothing, and so pass for a log with no error.
  if (start[0] === 0 || start[1] === 0) {
    throw new Error("it is not UTF-8, and has no byte-order mark; save it as UTF-8");
  }
  // This decoder is several times as fast as TextDecoder.
  const utf8 = new StringDecoder("utf8");
  return (bytes) => utf8.write(bytes);
}
