import { TensorError } from "./error.js";

/** Little-endian reads from untrusted bytes. Reading past the end is an error that names `what`. */
export class ByteReader {
  readonly #bytes: Buffer;
  readonly #what: string;
  position: number;

  constructor(bytes: Uint8Array, what: string, position = 0) {
    this.#bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    this.#what = what;
    this.position = position;
  }

  /** Moves on by `count` bytes and returns where they start. */
  skip(count: number): number {
    const start = this.position;
    if (start < 0 || count > this.#bytes.length - start) {
      throw new TensorError("malformed", `${this.#what} is truncated`);
    }
    this.position += count;
    return start;
  }

  uint(width: 1 | 2 | 4): number {
    return this.#bytes.readUIntLE(this.skip(width), width);
  }

  /** Inexact past 2^53, which no length in memory reaches. */
  uint64(): number {
    return this.uint(4) + this.uint(4) * 2 ** 32;
  }

  int32(): number {
    return this.uint(4) | 0;
  }

  bytes(count: number): Uint8Array {
    return new Uint8Array(this.#bytes.buffer, this.#bytes.byteOffset + this.skip(count), count);
  }

  text(count: number): string {
    return this.#bytes.toString("utf8", this.skip(count), this.position);
  }

  line(): string {
    const end = this.#bytes.indexOf(0x0a, this.position);
    return this.text((end < 0 ? Infinity : end) - this.position + 1).slice(0, -1);
  }
}
