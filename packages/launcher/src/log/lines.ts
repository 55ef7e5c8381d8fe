import { StringDecoder } from "node:string_decoder";
import type { Masker } from "@llmkit/core";

/** A line is passed on in pieces once it grows beyond this, so that memory stays flat. */
export const LONGEST_LINE = 65_536;

/** The second half of a character that takes two code units. */
const LOW_SURROGATE = /[\udc00-\udfff]/;

/** Turns chunks of bytes into masked text that ends where a line ends, so that no secret is cut in two. */
export class LineBuffer {
  readonly #decoder = new StringDecoder("utf8");
  readonly #masker: Masker;
  #unfinished = "";

  constructor(masker: Masker) {
    this.#masker = masker;
  }

  push(chunk: Buffer): string {
    const text = this.#decoder.write(chunk);
    // Progress bars end their lines with a carriage return alone.
    const end = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
    if (end > 0) {
      const lines = this.#unfinished + text.slice(0, end);
      this.#unfinished = text.slice(end);
      return this.#masker.mask(lines);
    }
    this.#unfinished += text;
    if (this.#unfinished.length <= LONGEST_LINE + this.#masker.reach) return "";
    // The end of the piece is held back, since it may be the start of a secret.
    const masked = this.#masker.mask(this.#unfinished);
    let cut = Math.max(0, masked.length - this.#masker.reach);
    if (LOW_SURROGATE.test(masked[cut])) cut--;
    this.#unfinished = masked.slice(cut);
    return masked.slice(0, cut);
  }

  flush(): string {
    const rest = this.#unfinished + this.#decoder.end();
    this.#unfinished = "";
    return this.#masker.mask(rest);
  }
}
