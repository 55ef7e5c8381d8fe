// A trace's stack distances, from which the hits of an LRU cache of any size follow. All sizes here are in tokens.

export interface ReuseData {
  blockTokens: number;
  /** The room that the whole trace takes when nothing is evicted. */
  footprintTokens: number;
  requests: {
    atMs: Float64Array;
    promptTokens: Float64Array;
    outputTokens: Float64Array;
    /** What the request leaves in a cache: its prompt, its reply and its state. */
    storedTokens: Float64Array;
    /** A request's runs start where those of the request before it end. */
    runsEnd: Float64Array;
  };
  /** A run is a row of a prompt's blocks that lay together in the stack, between the depths `top` and `bottom`. */
  runs: { top: Float64Array; bottom: Float64Array; tokens: Float64Array };
}

export class Reuse {
  readonly requests: ReuseData["requests"];
  readonly requestCount: number;
  readonly blockTokens: number;
  readonly footprintTokens: number;
  readonly promptTokens: number;
  readonly longestPrompt: number;
  readonly durationMs: number;
  /** The smallest cache that gives every hit. It is 0 where there is none to give. */
  readonly deepestHit: number;
  readonly #runs: ReuseData["runs"];

  constructor({ blockTokens, footprintTokens, requests, runs }: ReuseData) {
    this.requests = requests;
    this.requestCount = requests.atMs.length;
    this.blockTokens = blockTokens;
    this.footprintTokens = footprintTokens;
    this.promptTokens = requests.promptTokens.reduce((total, tokens) => total + tokens, 0);
    this.longestPrompt = highestOf(requests.promptTokens);
    this.durationMs = highestOf(requests.atMs);
    this.deepestHit = highestOf(runs.bottom);
    this.#runs = runs;
  }

  /** The share of all prompt tokens that a cache of this size serves. */
  hitRate(capacity: number): number {
    return this.allHitTokens(capacity) / this.promptTokens;
  }

  allHitTokens(capacity: number): number {
    return this.#hitsOfRuns(0, this.#runs.top.length, capacity);
  }

  /** The leading tokens of one request's prompt that a cache of this size holds when the request comes. */
  hitTokens(request: number, capacity: number): number {
    const { runsEnd } = this.requests;
    return this.#hitsOfRuns(request === 0 ? 0 : runsEnd[request - 1], runsEnd[request], capacity);
  }

  #hitsOfRuns(first: number, end: number, capacity: number): number {
    const { top, bottom, tokens } = this.#runs;
    let hits = 0;
    for (let run = first; run < end; run++) {
      if (bottom[run] <= capacity) hits += tokens[run];
      else if (top[run] < capacity) hits += capacity - top[run] - ((capacity - top[run]) % this.blockTokens);
    }
    return hits;
  }
}

function highestOf(values: Float64Array): number {
  return values.reduce((highest, value) => Math.max(highest, value), 0);
}
