import type { TraceRequest } from "@llmkit/traces";

/** An LRU cache of prompts' blocks, which holds only their ids. Its sizes are in tokens. */
export class PrefixCache {
  /** The tokens of each entry. A map keeps its order, so the least recently used comes first. */
  readonly #entries = new Map<number, number>();
  readonly #oldestFirst = this.#entries.entries();
  #heldTokens = 0;
  /** Blocks have ids from 0, so the tokens that no other prompt shares get negative ones. */
  #lastUnsharedId = 0;

  constructor(
    private readonly blockTokens: number,
    private readonly capacityTokens: number,
  ) {}

  get entryCount(): number {
    return this.#entries.size;
  }

  /** Gives the leading tokens of the prompt that the cache held, and then stores the request. */
  serve({ hashIds, inputLength, outputLength }: TraceRequest): number {
    const { blockTokens } = this;
    const tokensOfBlock = (index: number): number => Math.min(blockTokens, inputLength - index * blockTokens);
    let hitTokens = 0;
    for (const [index, id] of hashIds.entries()) {
      const heldTokens = this.#entries.get(id);
      if (heldTokens === undefined) break;
      hitTokens += Math.min(heldTokens, tokensOfBlock(index));
    }

    // Engines evict a prefix's tail before its head, so the reply goes in first and the first block last.
    const unhashedTokens = Math.max(0, inputLength - hashIds.length * blockTokens);
    this.#put(--this.#lastUnsharedId, unhashedTokens + cachedReplyTokens(outputLength));
    for (let index = hashIds.length - 1; index >= 0; index--) this.#put(hashIds[index], tokensOfBlock(index));
    while (this.#heldTokens > this.capacityTokens) {
      const [id, tokens] = this.#oldestFirst.next().value as [number, number];
      this.#entries.delete(id);
      this.#heldTokens -= tokens;
    }
    return hitTokens;
  }

  #put(id: number, tokens: number): void {
    const before = this.#entries.get(id) ?? 0;
    const after = Math.max(before, tokens);
    this.#entries.delete(id);
    this.#entries.set(id, after);
    this.#heldTokens += after - before;
  }
}

/** A reply's last token never goes through the model, so it has no KV. */
export function cachedReplyTokens(outputLength: number): number {
  return Math.max(0, outputLength - 1);
}
