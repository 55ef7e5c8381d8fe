/**
 * A chained hash table of cached blocks, with an LRU list of the blocks that no request holds. A block is an
 * index from 1 into typed arrays: with a Map of objects, long prompts cost a quarter of the server's time.
 */
export class BlockTable {
  /** The number of blocks that no request holds. */
  idle = 0;
  private readonly hashes: Float64Array;
  private readonly holders: Int32Array;
  private readonly buckets: Int32Array;
  /** The next block in the same bucket, or in the free list. */
  private readonly next: Int32Array;
  /** The LRU list is a doubly linked ring of the idle blocks, with index 0 as its sentinel. */
  private readonly older: Int32Array;
  private readonly newer: Int32Array;
  private firstFree = 0;
  private everUsed = 0;

  constructor(capacity: number) {
    this.hashes = new Float64Array(capacity + 1);
    this.holders = new Int32Array(capacity + 1);
    this.buckets = new Int32Array(2 ** Math.ceil(Math.log2(capacity + 1)));
    this.next = new Int32Array(capacity + 1);
    this.older = new Int32Array(capacity + 1);
    this.newer = new Int32Array(capacity + 1);
  }

  /** The block with this hash, or 0 if there is none. */
  find(hash: number): number {
    let block = this.buckets[this.bucketOf(hash)];
    while (block !== 0 && this.hashes[block] !== hash) block = this.next[block];
    return block;
  }

  isHeld(block: number): boolean {
    return this.holders[block] > 0;
  }

  /** Adds a block, held once. The caller evicts first, to stay within the capacity. */
  add(hash: number): number {
    const block = this.firstFree || ++this.everUsed;
    this.firstFree = this.next[block];
    const bucket = this.bucketOf(hash);
    this.hashes[block] = hash;
    this.holders[block] = 1;
    this.next[block] = this.buckets[bucket];
    this.buckets[bucket] = block;
    return block;
  }

  hold(block: number): void {
    if (this.holders[block] === 0) this.leaveRing(block);
    this.holders[block]++;
  }

  release(block: number): void {
    this.holders[block]--;
    if (this.holders[block] > 0) return;
    const newest = this.older[0];
    this.older[block] = newest;
    this.newer[block] = 0;
    this.newer[newest] = block;
    this.older[0] = block;
    this.idle++;
  }

  /** Gives the block that it evicted. */
  evictOldest(): number {
    const { buckets, next } = this;
    const block = this.newer[0];
    this.leaveRing(block);
    const bucket = this.bucketOf(this.hashes[block]);
    if (buckets[bucket] === block) {
      buckets[bucket] = next[block];
    } else {
      let before = buckets[bucket];
      while (next[before] !== block) before = next[before];
      next[before] = next[block];
    }
    next[block] = this.firstFree;
    this.firstFree = block;
    return block;
  }

  private bucketOf(hash: number): number {
    return hash & (this.buckets.length - 1);
  }

  private leaveRing(block: number): void {
    this.newer[this.older[block]] = this.newer[block];
    this.older[this.newer[block]] = this.older[block];
    this.idle--;
  }
}
