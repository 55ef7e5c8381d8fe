import type { KvPool, Lease } from "./kv-pool.js";
import { cachedTokensOf, type Job, type Scheduler } from "./scheduler.js";
import type { Clock } from "./timeline.js";

export interface BatchingSettings {
  prefillMsPerToken: number;
  decodeBaseMs: number;
  decodeMsPerSequence: number;
  decodeMsPerKvToken: number;
  maxRunning: number;
}

interface Sequence {
  job: Job;
  hashes: number[];
  made: number;
  lease?: Lease;
}

/**
 * Continuous batching. A step prefills the oldest waiting request if there is room for it, and otherwise
 * decodes one token for all that run. Every job must fit in the empty pool.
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

  submit(job: Job): () => void {
    const sequence: Sequence = { job, hashes: this.pool.hashesOf(job.prompt), made: 0 };
    this.queue.add(sequence);
    if (!this.stepping) this.step(this.idleSinceMs);
    return () => this.remove(sequence);
  }

  /** `freeAtMs` is when the last step was due to end, so a late timer does not add up over steps. */
  private step(freeAtMs: number): void {
    this.stepping = true;
    const [next] = this.queue;
    if (next) {
      const startMs = this.batch.size > 0 ? freeAtMs : Math.max(freeAtMs, next.job.arrivedAtMs);
      if (next.job.arrivedAtMs <= startMs && this.prefill(next, startMs)) return;
    }
    if (this.batch.size > 0) {
      this.decode(freeAtMs);
    } else {
      this.stepping = false;
      this.idleSinceMs = freeAtMs;
    }
  }

  private prefill(sequence: Sequence, startMs: number): boolean {
    if (this.batch.size >= this.settings.maxRunning) return false;
    const { job, hashes } = sequence;
    // Reserving the whole output up front means that no request is ever retracted.
    sequence.lease = this.pool.lease(hashes, job.prompt.length + job.outputTokens);
    if (!sequence.lease) return false;
    this.queue.delete(sequence);
    this.batch.add(sequence);
    const cachedTokens = cachedTokensOf(sequence.lease.hitTokens, job.prompt.length);
    job.onStart(cachedTokens);
    this.endStepAt(startMs + (job.prompt.length - cachedTokens) * this.settings.prefillMsPerToken, [
      sequence,
    ]);
    return true;
  }

  private decode(startMs: number): void {
    const { decodeBaseMs, decodeMsPerSequence, decodeMsPerKvToken } = this.settings;
    let contextTokens = 0;
    for (const { job, made } of this.batch) contextTokens += job.prompt.length + made;
    const stepMs = decodeBaseMs + decodeMsPerSequence * this.batch.size + decodeMsPerKvToken * contextTokens;
    this.endStepAt(startMs + stepMs, this.batch);
  }

  private endStepAt(endMs: number, sequences: Iterable<Sequence>): void {
    this.clock.at(endMs, () => {
      for (const sequence of sequences) {
        if (!sequence.lease) continue;
        if (++sequence.made === sequence.job.outputTokens) this.remove(sequence);
        sequence.job.onToken(endMs);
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
