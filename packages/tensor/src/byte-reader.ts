import { malformed, type TensorError } from "./error.js";

const NEWLINE = 0x0a;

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

  seek(position: number): this {
    this.position = position;
    return this;
  }

  /** Moves on by `count` bytes and returns where they start. */
  skip(count: number): number {
    const start = this.position;
    if (start < 0 || count > this.#bytes.length - start) throw this.#truncated();
    this.position += count;
    return start;
  }

  uint(width: 1 | 2 | 4): number {
    return this.#bytes.readUIntLE(this.skip(width), width);
  }

  /** The result is inexact past 2^53, which no length in memory reaches. */
  uint64(): number {
    const low = this.uint(4);
    const high = this.uint(4);
    return low + high * 2 ** 32;
  }

  int32(): number {
    return this.uint(4) | 0;
  }

  bytes(count: number): Uint8Array {
    return new Uint8Array(this.#bytes.buffer, this.#bytes.byteOffset + this.skip(count), count);
  }

  text(count: number): string {
    const start = this.skip(count);
    return this.#bytes.toString("utf8", start, start + count);
  }

  /** Reads up to the next newline, and moves past it. */
  line(): string {
    const end = this.#bytes.indexOf(NEWLINE, this.position);
    if (end < 0) throw this.#truncated();
    const text = this.text(end - this.position);
    this.skip(1);
    return text;
  }

  #truncated(): TensorError {
    return malformed(`${this.#what} is truncated`);
  }
}
