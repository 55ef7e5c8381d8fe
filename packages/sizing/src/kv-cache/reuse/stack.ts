// Finds the stack distance of every prefix that a trace reuses (Mattson, Gecsei, Slutz and Traiger, 1970). An LRU cache
// of any size holds the top of one stack, which has the latest block on top. So one pass answers for every size.
//
// Engines evict a prefix's tail before its head. A request therefore puts its reply on the stack first, then its blocks
// from the last to the first, and they lie together. A later request takes a leading part of them away. The depth of a
// block is thus the tokens that later requests still own, plus those before it in its own request.
import type { TraceRequest } from "@llmkit/traces";
import { BlockTable } from "./block-table.js";
import { Column } from "./column.js";
import { Reuse } from "./reuse.js";
import { RunningSums } from "./running-sums.js";

export interface StackSettings {
  blockTokens: number;
  /** The room that a request's recurrent state takes, as a number of tokens. */
  stateTokens: number;
}

/** Leading blocks of a prompt that one earlier request used last. */
interface Run {
  owner: number;
  /** The room that they take. */
  heldTokens: number;
  /** The tokens of them that the prompt shares. */
  sharedTokens: number;
}

export class LruStack {
  readonly #settings: StackSettings;
  readonly #blocks = new BlockTable();
  /** For each request, the tokens that no later one has used. */
  readonly #owned = new RunningSums();
  readonly #requests = {
    atMs: new Column(),
    promptTokens: new Column(),
    outputTokens: new Column(),
    storedTokens: new Column(),
    runsEnd: new Column(),
  };
  readonly #runs = { top: new Column(), bottom: new Column(), tokens: new Column() };

  constructor(settings: StackSettings) {
    this.#settings = settings;
  }

  /** Whether any prompt so far had a hashed block. */
  get hasBlocks(): boolean {
    return this.#blocks.size > 0;
  }

  add(request: TraceRequest): void {
    const { sinceStartMs, inputLength, outputLength } = request;
    const { runs, spareTokens } = this.#useBlocks(request);
    // An engine looks the whole prefix up before it stores anything, so every depth is read before a block moves.
    for (const { owner, heldTokens, sharedTokens } of runs) {
      const top = this.#owned.sumAfter(owner);
      this.#runs.top.push(top);
      this.#runs.bottom.push(top + heldTokens);
      this.#runs.tokens.push(sharedTokens);
    }
    for (const { owner, heldTokens } of runs) this.#owned.add(owner, -heldTokens);

    // A reply's last token is never fed back, so it has no KV.
    const storedTokens = inputLength + Math.max(0, outputLength - 1) + this.#settings.stateTokens;
    this.#owned.push(storedTokens + spareTokens);
    this.#requests.atMs.push(sinceStartMs);
    this.#requests.promptTokens.push(inputLength);
    this.#requests.outputTokens.push(outputLength);
    this.#requests.storedTokens.push(storedTokens);
    this.#requests.runsEnd.push(this.#runs.top.length);
  }

  finish(): Reuse {
    const { atMs, promptTokens, outputTokens, storedTokens, runsEnd } = this.#requests;
    const { top, bottom, tokens } = this.#runs;
    return new Reuse({
      blockTokens: this.#settings.blockTokens,
      footprintTokens: this.#owned.total,
      requests: {
        atMs: atMs.view(),
        promptTokens: promptTokens.view(),
        outputTokens: outputTokens.view(),
        storedTokens: storedTokens.view(),
        runsEnd: runsEnd.view(),
      },
      runs: { top: top.view(), bottom: bottom.view(), tokens: tokens.view() },
    });
  }

  /**
   * Makes the request the owner of its blocks. A block keeps the most tokens that it has had, and `spareTokens` are
   * those of the last block that this prompt is too short to reach.
   */
  #useBlocks({ inputLength, hashIds }: TraceRequest): { runs: Run[]; spareTokens: number } {
    const { blockTokens } = this.#settings;
    const blocks = this.#blocks;
    const request = this.#requests.atMs.length;
    const blockCount = Math.min(hashIds.length, Math.ceil(inputLength / blockTokens));
    const runs: Run[] = [];
    let run: Run | undefined;
    let spareTokens = 0;
    for (let block = 0; block < blockCount; block++) {
      const tokens = Math.min(blockTokens, inputLength - block * blockTokens);
      blocks.seek(hashIds[block]);
      const heldTokens = blocks.tokens;
      if (heldTokens > 0) {
        if (run?.owner !== blocks.lastRequest) {
          run = { owner: blocks.lastRequest, heldTokens: 0, sharedTokens: 0 };
          runs.push(run);
        }
        run.heldTokens += heldTokens;
        run.sharedTokens += Math.min(heldTokens, tokens);
      }
      spareTokens = Math.max(0, heldTokens - tokens);
      blocks.store(request, tokens + spareTokens);
    }
    return { runs, spareTokens };
  }
}
