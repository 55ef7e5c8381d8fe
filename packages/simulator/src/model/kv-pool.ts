import { BlockTable } from "./block-table.js";
import { HostTier } from "./host-tier.js";
import { mix } from "./tokenizer.js";

export interface KvPoolSettings {
  kvTokens: number;
  /** The tokens in the second tier. Default: there is none. */
  hostKvTokens?: number;
  blockSize: number;
  prefixCache: boolean;
}

/** What the cache held of a prompt. */
export interface CacheHit {
  /** Tokens at the start of the prompt that were in either tier. */
  hitTokens: number;
  /** The last of those tokens, which came from the second tier. */
  restoredTokens: number;
  /** Some of those tokens' blocks were corrupted, on this restore or on an earlier one. */
  isCorrupt: boolean;
}

export interface Lease extends CacheHit {
  blocks: number[];
  /** The tokens outside whole prompt blocks, which no other request can share. */
  privateTokens: number;
}

/** KV memory. Whole prompt blocks are shared, and stay as a cache with LRU eviction. */
export class KvPool {
  /** Tokens that requests hold, each shared block counted once. */
  usedTokens = 0;
  private readonly table: BlockTable;
  private readonly host?: HostTier;
  /** A corrupt block stays so until it is evicted. */
  private readonly corruptBlocks = new Set<number>();

  constructor(private readonly settings: KvPoolSettings) {
    const { kvTokens, hostKvTokens, blockSize, prefixCache } = settings;
    this.table = new BlockTable(prefixCache ? Math.floor(kvTokens / blockSize) : 0);
    if (hostKvTokens) this.host = new HostTier(Math.floor(hostKvTokens / blockSize));
  }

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
      // A double holds 53 bits exactly: the top 21 of `high`, and all 32 of `low`.
      hashes.push((high >>> 11) * 2 ** 32 + (low >>> 0));
    }
    return hashes;
  }

  /** Holds `tokens` tokens that begin with these blocks, if they fit beside what is held already. */
  lease(hashes: readonly number[], tokens: number, corruptsRestore = false): Lease | undefined {
    const { kvTokens, blockSize } = this.settings;
    const { table } = this;
    const blocks: number[] = [];
    let sharedTokens = 0;
    for (const hash of hashes) {
      const block = table.find(hash);
      if (block === 0) break;
      blocks.push(block);
      if (table.isHeld(block)) sharedTokens += blockSize;
    }
    if (this.usedTokens + tokens - sharedTokens > kvTokens) return undefined;
    this.usedTokens += tokens - sharedTokens;

    const pooled = blocks.length;
    const restored = this.host?.countFrom(hashes, pooled) ?? 0;
    this.host?.store(hashes);
    for (const block of blocks) table.hold(block);
    this.evictTo(kvTokens - this.usedTokens);
    while (blocks.length < hashes.length) blocks.push(table.add(hashes[blocks.length]));
    if (corruptsRestore) {
      for (const block of blocks.slice(pooled, pooled + restored)) this.corruptBlocks.add(block);
    }
    return {
      hitTokens: (pooled + restored) * blockSize,
      restoredTokens: restored * blockSize,
      isCorrupt: this.corruptBlocks.size > 0 && blocks.some((block) => this.corruptBlocks.has(block)),
      blocks,
      privateTokens: tokens - blocks.length * blockSize,
    };
  }

  release({ blocks, privateTokens }: Lease): void {
    const { table } = this;
    const idleBefore = table.idle;
    // The last block is released first, so that a prefix is evicted after the blocks that follow it.
    for (const block of blocks.toReversed()) table.release(block);
    this.usedTokens -= privateTokens + (table.idle - idleBefore) * this.settings.blockSize;
  }

  /** Caches a prompt in a pool that nothing holds, and returns how much of it was there. */
  visit(prompt: readonly number[], corruptsRestore = false): CacheHit {
    const hashes = this.hashesOf(prompt);
    const lease = this.lease(hashes, hashes.length * this.settings.blockSize, corruptsRestore) as Lease;
    this.release(lease);
    return lease;
  }

  flush(): void {
    this.evictTo(0);
    this.host?.flush();
  }

  private evictTo(idleTokens: number): void {
    while (this.table.idle * this.settings.blockSize > idleTokens) {
      this.corruptBlocks.delete(this.table.evictOldest());
    }
  }
}
