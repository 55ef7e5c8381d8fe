import { mix } from "./tokenizer.js";

export interface KvPoolSettings {
  kvTokens: number;
  blockSize: number;
  prefixCache: boolean;
}

/** A cached block, and a link in the ring of those that no request holds. */
class Block {
  holders = 0;
  older: Block = this;
  newer: Block = this;

  constructor(readonly hash: number) {}

  unlink(): void {
    this.older.newer = this.newer;
    this.newer.older = this.older;
  }
}

export interface Lease {
  /** Tokens at the start of the prompt that were already in the pool. */
  hitTokens: number;
  blocks: Block[];
  privateTokens: number;
}

/** KV memory. Whole prompt blocks are shared, and stay as a cache until the least recently used must go. */
export class KvPool {
  /** Tokens that requests hold, each shared block counted once. */
  usedTokens = 0;
  private readonly blocks = new Map<number, Block>();
  /** Its `newer` is the oldest idle block, and its `older` the newest. */
  private readonly idle = new Block(0);
  private idleBlocks = 0;

  constructor(private readonly settings: KvPoolSettings) {}

  /** For each whole block that could be cached, a 53-bit hash of the prompt up to its end. */
  hashesOf(prompt: readonly number[]): number[] {
    const { kvTokens, blockSize, prefixCache } = this.settings;
    const hashes: number[] = [];
    const length = prefixCache ? Math.min(prompt.length, kvTokens) : 0;
    let low = 1;
    let high = 2;
    for (let end = blockSize; end <= length; end += blockSize) {
      for (let at = end - blockSize; at < end; at++) {
        low = mix(low + 1, prompt[at]);
        high = mix(high + prompt[at], low);
      }
      hashes.push((high >>> 11) * 2 ** 32 + (low >>> 0));
    }
    return hashes;
  }

  /** Holds `tokens` tokens that begin with these blocks, if they fit beside what is held already. */
  lease(hashes: readonly number[], tokens: number): Lease | undefined {
    const { kvTokens, blockSize } = this.settings;
    const blocks: Block[] = [];
    let sharedTokens = 0;
    for (const hash of hashes) {
      const block = this.blocks.get(hash);
      if (!block) break;
      blocks.push(block);
      if (block.holders > 0) sharedTokens += blockSize;
    }
    if (this.usedTokens + tokens - sharedTokens > kvTokens) return undefined;
    this.usedTokens += tokens - sharedTokens;

    const hitTokens = blocks.length * blockSize;
    for (const block of blocks) {
      if (block.holders++ > 0) continue;
      block.unlink();
      this.idleBlocks--;
    }
    this.evictTo(kvTokens - this.usedTokens);
    for (const hash of hashes.slice(blocks.length)) {
      const block = new Block(hash);
      block.holders = 1;
      this.blocks.set(hash, block);
      blocks.push(block);
    }
    return { hitTokens, blocks, privateTokens: tokens - blocks.length * blockSize };
  }

  release({ blocks, privateTokens }: Lease): void {
    this.usedTokens -= privateTokens;
    // Last block first, so that a prefix outlives what follows it.
    for (const block of blocks.toReversed()) {
      if (--block.holders > 0) continue;
      this.usedTokens -= this.settings.blockSize;
      block.older = this.idle.older;
      block.newer = this.idle;
      block.older.newer = block;
      this.idle.older = block;
      this.idleBlocks++;
    }
  }

  /** Caches a prompt in a pool that nothing holds, and returns how much of it was there. */
  visit(prompt: readonly number[]): number {
    const hashes = this.hashesOf(prompt);
    const lease = this.lease(hashes, hashes.length * this.settings.blockSize) as Lease;
    this.release(lease);
    return lease.hitTokens;
  }

  flush(): void {
    this.evictTo(0);
  }

  private evictTo(idleTokens: number): void {
    for (; this.idleBlocks * this.settings.blockSize > idleTokens; this.idleBlocks--) {
      const oldest = this.idle.newer;
      oldest.unlink();
      this.blocks.delete(oldest.hash);
    }
  }
}
