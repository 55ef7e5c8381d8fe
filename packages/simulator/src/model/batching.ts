import type { KvPool, Lease } from "./kv-pool.js";
import { cachedTokensOf, type ScheduledRequest, type Scheduler } from "./scheduler.js";
import type { Clock } from "./timeline.js";

export interface BatchingSettings {
  prefillMsPerToken: number;
  decodeBaseMs: number;
  decodeMsPerSequence: number;
  decodeMsPerKvToken: number;
  maxRunning: number;
}

interface Sequence {
  request: ScheduledRequest;
  /** The hashes of the prompt's blocks. */
  hashes: number[];
  /** The output tokens so far. */
  generated: number;
  /** Present while the sequence runs. */
  lease?: Lease;
}

/**
 * Continuous batching. A step prefills the oldest waiting request if there is room for it, and otherwise
 * decodes one token for each running request. Every request must fit in the empty pool.
 */
export class BatchingScheduler implements Scheduler {
  private readonly queue = new Set<Sequence>();
  private readonly batch = new Set<Sequence>();
  private stepping = false;
  private idleSinceMs = -Infinity;

  constructor(
    private readonly settings: BatchingSettings,
    private readonly pool: KvPool,
    private readonly clock: Clock,
  ) {}

  get running(): number {
    return this.batch.size;
  }

  get waiting(): number {
    return this.queue.size;
  }

  submit(request: ScheduledRequest): () => void {
    const sequence: Sequence = { request, hashes: this.pool.hashesOf(request.prompt), generated: 0 };
    this.queue.add(sequence);
    if (!this.stepping) this.step(this.idleSinceMs);
    return () => this.remove(sequence);
  }

  /** `freeAtMs` is when the last step was due to end, so a late timer does not add up over steps. */
  private step(freeAtMs: number): void {
    this.stepping = true;
    const [next] = this.queue;
    if (next) {
      const startMs = this.batch.size > 0 ? freeAtMs : Math.max(freeAtMs, next.request.arrivedAtMs);
      if (next.request.arrivedAtMs <= startMs && this.prefill(next, startMs)) return;
    }
    if (this.batch.size > 0) {
      this.decode(freeAtMs);
    } else {
      this.stepping = false;
      this.idleSinceMs = freeAtMs;
    }
  }

  /** Starts a prefill step, or returns false if the batch or the pool has no room. */
  private prefill(sequence: Sequence, startMs: number): boolean {
    if (this.batch.size >= this.settings.maxRunning) return false;
    const { request, hashes } = sequence;
    // Reserving the whole output up front means that no request is ever retracted.
    const tokens = request.prompt.length + request.outputTokens;
    sequence.lease = this.pool.lease(hashes, tokens, request.corruptsRestore);
    if (!sequence.lease) return false;
    this.queue.delete(sequence);
    this.batch.add(sequence);
    const cachedTokens = cachedTokensOf(sequence.lease.hitTokens, request.prompt.length);
    request.onStart(cachedTokens, startMs, sequence.lease);
    const stepMs = (request.prompt.length - cachedTokens) * this.settings.prefillMsPerToken;
    this.endStepAt(startMs + stepMs, [sequence]);
    return true;
  }

  private decode(startMs: number): void {
    const { decodeBaseMs, decodeMsPerSequence, decodeMsPerKvToken } = this.settings;
    let contextTokens = 0;
    for (const { request, generated } of this.batch) contextTokens += request.prompt.length + generated;
    const stepMs = decodeBaseMs + decodeMsPerSequence * this.batch.size + decodeMsPerKvToken * contextTokens;
    this.endStepAt(startMs + stepMs, this.batch);
  }

  private endStepAt(endMs: number, sequences: Iterable<Sequence>): void {
    this.clock.at(endMs, () => {
      for (const sequence of sequences) {
        if (!sequence.lease) continue;
        sequence.generated++;
        if (sequence.generated === sequence.request.outputTokens) this.remove(sequence);
        sequence.request.onToken(endMs);
      }
      this.step(endMs);
    });
  }

  private remove(sequence: Sequence): void {
    this.queue.delete(sequence);
    this.batch.delete(sequence);
    if (sequence.lease) this.pool.release(sequence.lease);
    sequence.lease = undefined;
  }
}
