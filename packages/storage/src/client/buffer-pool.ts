import { GIB } from "@llmkit/core";
import { withDeadline } from "../deadline.js";
import type { IoEngine } from "../engines/engine.js";
import { Fifo } from "../fifo.js";
import { checkMemory } from "../memory.js";
import { roundUp } from "../round-up.js";

/** Each page starts on a cache line of its own, so that threads which work on two pages share none. */
const CACHE_LINE_BYTES = 64;
/** Node 20 has no buffer above 4 GiB, so many pages are spread over several allocations. */
const MAX_ALLOCATION_BYTES = GIB;

interface PoolSettings {
  pageBytes: number;
  alignment: number;
  depth: number;
  timeoutMs: number;
}

/** Hands out memory that one engine can use in place, and lends bounce buffers for I/O on any other memory. */
export class BufferPool {
  readonly #allocations = new WeakSet<ArrayBufferLike>();
  readonly #idleBounceBuffers: Uint8Array[] = [];
  readonly #waitingBorrowers = new Fifo<() => void>();
  #borrowedCount = 0;

  constructor(
    private readonly engine: Pick<IoEngine, "allocate">,
    private readonly settings: PoolSettings,
  ) {}

  async allocate(count: number): Promise<Uint8Array[]> {
    const { pageBytes, timeoutMs } = this.settings;
    const stride = roundUp(pageBytes, CACHE_LINE_BYTES);
    checkMemory(count * stride, `${count} pages`);
    const pages: Uint8Array[] = [];
    while (pages.length < count) {
      const pageCount = Math.min(count - pages.length, Math.floor(MAX_ALLOCATION_BYTES / stride));
      const memory = await withDeadline(
        "allocate pages",
        timeoutMs,
        this.engine.allocate(pageCount * stride),
      );
      this.#allocations.add(memory);
      for (let i = 0; i < pageCount; i++) pages.push(new Uint8Array(memory, i * stride, pageBytes));
    }
    return pages;
  }

  isUsableInPlace(buffer: Uint8Array): boolean {
    return this.#allocations.has(buffer.buffer) && buffer.byteOffset % this.settings.alignment === 0;
  }

  /** Lends `use` a bounce buffer. The pool makes no more of them than can be in flight, so a borrower may wait. */
  async borrow<Value>(use: (page: Uint8Array) => Promise<Value>): Promise<Value> {
    if (this.#borrowedCount < this.settings.depth) this.#borrowedCount++;
    else await new Promise<void>((resolve) => this.#waitingBorrowers.push(resolve));
    let page = this.#idleBounceBuffers.pop();
    try {
      page ??= (await this.allocate(1))[0];
      return await use(page);
    } finally {
      if (page) this.#idleBounceBuffers.push(page);
      // A waiting borrower takes this one's place, so the count stays as it is.
      const wakeNext = this.#waitingBorrowers.shift();
      if (wakeNext) wakeNext();
      else this.#borrowedCount--;
    }
  }
}
