import { type Backend, countTokens, type ExpertJob } from "@llmkit/expert-compute";
import type { Tensor } from "@llmkit/tensor";

/** Merging saves reads of the weights. Beyond this many tokens it saves almost nothing, and only adds waiting. */
const MAX_MERGED_TOKENS = 512;

export interface JobResult {
  output: Tensor;
  computeMs: number;
  passTokens: number;
  passExperts: number;
  passBytes: number;
}

export interface JobSize {
  tokens: number;
  /** The number of (token, expert) pairs to compute. */
  slots: number;
}

export function sizeOf(job: ExpertJob, hiddenSize: number): JobSize {
  const tokens = countTokens(job.input, hiddenSize);
  const slots = "expert" in job ? tokens : job.routing.ids.reduce((count, id) => count + Number(id >= 0), 0);
  return { tokens, slots };
}

interface QueuedJob extends JobSize {
  job: ExpertJob;
  signal: AbortSignal;
  resolve(computed: JobResult): void;
  reject(error: unknown): void;
}

/** Runs requests in order of arrival. A pass takes the requests that are already queued, and waits for no more. */
export class Batcher {
  readonly #backend: Pick<Backend, "run">;
  readonly #merge: boolean;
  readonly #waiting = new Set<QueuedJob>();
  #running?: { batch: QueuedJob[]; stop: AbortController };

  constructor(backend: Pick<Backend, "run">, merge: boolean) {
    this.#backend = backend;
    this.#merge = merge;
  }

  /** A request whose signal aborts fails at once. Its pass stops when no other request needs it. */
  submit(job: ExpertJob, size: JobSize, signal: AbortSignal): Promise<JobResult> {
    let entry: QueuedJob;
    const drop = (): void => {
      this.#waiting.delete(entry);
      if (this.#running?.batch.every((each) => each.signal.aborted)) this.#running.stop.abort();
      entry.reject(signal.reason);
    };
    return new Promise<JobResult>((resolve, reject) => {
      signal.throwIfAborted();
      entry = { job, ...size, signal, resolve, reject };
      signal.addEventListener("abort", drop);
      this.#waiting.add(entry);
      if (!this.#running) this.#startPass();
    }).finally(() => signal.removeEventListener("abort", drop));
  }

  #startPass(): void {
    const batch: QueuedJob[] = [];
    let tokens = 0;
    let passTokens = 0;
    for (const entry of this.#waiting) {
      if (batch.length > 0 && (!this.#merge || tokens + entry.tokens > MAX_MERGED_TOKENS)) break;
      this.#waiting.delete(entry);
      batch.push(entry);
      tokens += entry.tokens;
      passTokens += entry.slots;
    }
    this.#running = batch.length > 0 ? { batch, stop: new AbortController() } : undefined;
    if (!this.#running) return;

    const jobs = batch.map((entry) => entry.job);
    // The next pass starts before this one's replies are encoded, so the compute threads do not idle.
    this.#backend.run(jobs, { signal: this.#running.stop.signal }).then(
      ({ outputs, computeMs, expertsRead: passExperts, bytesRead: passBytes }) => {
        this.#startPass();
        for (const [i, entry] of batch.entries()) {
          entry.resolve({ output: outputs[i], computeMs, passTokens, passExperts, passBytes });
        }
      },
      (error) => {
        this.#startPass();
        for (const entry of batch) entry.reject(error);
      },
    );
  }
}
