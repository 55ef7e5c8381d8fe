import type { Tensor } from "@llmkit/tensor";
import type { Backend, Job } from "../backends/types.js";

// Merging saves reads of the weights. Past this many tokens there are none left to save, only waits to add.
const MAX_MERGED_TOKENS = 512;

export interface Computed {
  output: Tensor;
  computeMs: number;
  passTokens: number;
}

interface Waiting {
  job: Job;
  tokens: number;
  resolve(computed: Computed): void;
  reject(error: unknown): void;
  /** Stops watching for cancellation. */
  commit(): void;
}

/** Runs requests in order of arrival. A pass never waits for company: it takes whatever is already waiting. */
export class Batcher {
  readonly #backend: Pick<Backend, "run">;
  readonly #merge: boolean;
  readonly #waiting = new Set<Waiting>();
  #running = false;

  constructor(backend: Pick<Backend, "run">, merge: boolean) {
    this.#backend = backend;
    this.#merge = merge;
  }

  /** A request whose signal aborts before its pass starts is dropped. */
  submit(job: Job, tokens: number, signal: AbortSignal): Promise<Computed> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const drop = (): void => {
        this.#waiting.delete(entry);
        reject(signal.reason);
      };
      const entry = { job, tokens, resolve, reject, commit: () => signal.removeEventListener("abort", drop) };
      signal.addEventListener("abort", drop, { once: true });
      this.#waiting.add(entry);
      if (!this.#running) this.#startPass();
    });
  }

  #startPass(): void {
    const batch: Waiting[] = [];
    let passTokens = 0;
    for (const entry of this.#waiting) {
      if (batch.length > 0 && (!this.#merge || passTokens + entry.tokens > MAX_MERGED_TOKENS)) break;
      this.#waiting.delete(entry);
      entry.commit();
      batch.push(entry);
      passTokens += entry.tokens;
    }
    this.#running = batch.length > 0;
    if (!this.#running) return;

    // The next pass starts before this one's replies are encoded, so the compute threads do not idle.
    this.#backend.run(batch.map((entry) => entry.job)).then(
      ({ outputs, computeMs }) => {
        this.#startPass();
        for (const [i, entry] of batch.entries())
          entry.resolve({ output: outputs[i], computeMs, passTokens });
      },
      (error) => {
        this.#startPass();
        for (const entry of batch) entry.reject(error);
      },
    );
  }
}
