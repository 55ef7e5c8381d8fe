import { attempt } from "../deadline.js";
import type { Engine } from "../engines/engine.js";
import { Fifo } from "../fifo.js";
import { checkMemory, GIB, roundUp } from "../limits.js";

interface Shape {
  pageBytes: number;
  alignment: number;
  depth: number;
  timeoutMs: number;
}

/** The memory that one engine can use in place, and a few pages of it to copy other buffers through. */
export class Buffers {
  readonly #own = new WeakSet<ArrayBufferLike>();
  readonly #idle: Uint8Array[] = [];
  readonly #waiting = new Fifo<() => void>();
  #borrowed = 0;

  constructor(
    private readonly engine: Engine,
    private readonly shape: Shape,
  ) {}

  async allocate(count: number): Promise<Uint8Array[]> {
    const { pageBytes, timeoutMs } = this.shape;
    const stride = roundUp(pageBytes, 64);
    checkMemory(count * stride, `${count} pages`);
    const pages: Uint8Array[] = [];
    while (pages.length < count) {
      // Node 20 has no buffer above 4 GiB.
      const here = Math.min(count - pages.length, Math.floor(GIB / stride));
      const memory = await attempt("allocate pages", timeoutMs, this.engine.allocate(here * stride));
      this.#own.add(memory);
      for (let i = 0; i < here; i++) pages.push(new Uint8Array(memory, i * stride, pageBytes));
    }
    return pages;
  }

  usableInPlace(buffer: Uint8Array): boolean {
    return this.#own.has(buffer.buffer) && buffer.byteOffset % this.shape.alignment === 0;
  }

  /** Lends `use` a page. No more exist than can be in flight. */
  async borrow<Value>(use: (page: Uint8Array) => Promise<Value>): Promise<Value> {
    if (this.#borrowed < this.shape.depth) this.#borrowed++;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    let page = this.#idle.pop();
    try {
      page ??= (await this.allocate(1))[0];
      return await use(page);
    } finally {
      if (page) this.#idle.push(page);
      const next = this.#waiting.shift();
      if (next) next();
      else this.#borrowed--;
    }
  }
}
