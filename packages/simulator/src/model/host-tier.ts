import { BlockTable } from "./block-table.js";

/** A second cache tier. Every prompt block is written through to it, and the least recently used go first. */
export class HostTier {
  private readonly table: BlockTable;

  constructor(private readonly capacityBlocks: number) {
    this.table = new BlockTable(capacityBlocks);
  }

  /** How many blocks in a row the tier holds, from the one at `start`. */
  countFrom(hashes: readonly number[], start: number): number {
    let end = start;
    while (end < hashes.length && this.table.find(hashes[end]) !== 0) end++;
    return end - start;
  }

  /** Stores as many of a prompt's first blocks as fit. */
  store(hashes: readonly number[]): void {
    const { table, capacityBlocks } = this;
    const held: number[] = [];
    for (const hash of hashes.slice(0, capacityBlocks)) {
      const found = table.find(hash);
      if (found !== 0) table.hold(found);
      else if (held.length + table.idle === capacityBlocks) table.evictOldest();
      held.push(found || table.add(hash));
    }
    // The last block is released first, so that a prefix is evicted after the blocks that follow it.
    for (const block of held.toReversed()) table.release(block);
  }

  flush(): void {
    while (this.table.idle > 0) this.table.evictOldest();
  }
}
