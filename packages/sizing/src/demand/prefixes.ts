// Finds the leading part of each of a trace's prompts that earlier prompts had, and how long ago they had it.
import type { TraceRequest } from "@llmkit/traces";

/** When this many blocks are known, the older half is forgotten, so that a long trace takes bounded memory. */
const MAX_BLOCKS = 1_000_000;

/** Leading tokens that were last used together. A prompt's runs go from its start, and are ever older and rarer. */
export interface SharedRun {
  tokens: number;
  /** The tokens of all requests since. It is an upper bound on what an LRU cache must hold to keep the run. */
  ageTokens: number;
  /** How many earlier requests had the run. */
  uses: number;
}

interface BlockUse {
  clock: number;
  uses: number;
}

export class PrefixHistory {
  readonly #blockTokens: number;
  #recent = new Map<number, BlockUse>();
  #older = new Map<number, BlockUse>();
  #clock = 0;

  constructor(blockTokens: number) {
    this.#blockTokens = blockTokens;
  }

  /** The runs that the request shares with those that were added before it. */
  add({ hashIds, inputLength, outputLength }: TraceRequest): SharedRun[] {
    const runs: SharedRun[] = [];
    const endClock = this.#clock + inputLength + outputLength;
    let isShared = true;
    let lastUse: BlockUse | undefined;
    let newUse: BlockUse | undefined;
    for (const [block, hash] of hashIds.entries()) {
      const use = this.#recent.get(hash) ?? this.#older.get(hash);
      // Blocks with one history share one record, which keeps the map small and marks where a run ends.
      if (!newUse || use !== lastUse) newUse = { clock: this.#clock, uses: (use?.uses ?? 0) + 1 };
      this.#recent.set(hash, newUse);
      isShared &&= use !== undefined;
      if (isShared && use) {
        if (use !== lastUse) runs.push({ tokens: 0, ageTokens: endClock - use.clock, uses: use.uses });
        runs[runs.length - 1].tokens += Math.min(this.#blockTokens, inputLength - block * this.#blockTokens);
      }
      lastUse = use;
    }
    this.#clock = endClock;
    if (this.#recent.size > MAX_BLOCKS / 2) {
      this.#older = this.#recent;
      this.#recent = new Map();
    }
    return runs;
  }
}
