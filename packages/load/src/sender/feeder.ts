import { KIB, MIB } from "@llmkit/core";
import type { LoadJob, Prompt } from "../workloads/types.js";
import type { JobBatch } from "./messages.js";

/** How far the feeder works ahead of the first wave. */
const SPARE_JOBS = 2048;
const SPARE_BYTES = 16 * MIB;
/** The jobs that go out at the very start may take more memory, so that long prompts do not thin the first wave. */
const FIRST_WAVE_BYTES = 128 * MIB;
/** A sending thread unpacks each batch between reads, so batches are small. */
const BATCH_JOBS = 32;
const BATCH_BYTES = 256 * KIB;
const BYTES_PER_TOKEN_ID = 8;

/** Makes jobs ahead of the sending threads, in bounded memory. */
export class Feeder {
  readonly #source: AsyncIterator<LoadJob>;
  readonly #firstWave: number;
  #waiting: { batch: JobBatch; bytes: number }[] = [];
  #made = 0;
  ended = false;
  /** What the source threw. No more jobs are made after that, but those already made are still sent. */
  error?: unknown;

  constructor(jobs: AsyncIterable<LoadJob>, firstWave: number) {
    this.#source = jobs[Symbol.asyncIterator]();
    this.#firstWave = firstWave;
  }

  /** The batches that still hold unclaimed jobs, for a thread that joins late. */
  get waiting(): JobBatch[] {
    return this.#waiting.map(({ batch }) => batch);
  }

  /** The next batch, or undefined if enough are waiting. `claimed` counts the jobs that threads have taken. */
  async next(claimed: number): Promise<JobBatch | undefined> {
    this.#waiting = this.#waiting.filter(
      ({ batch }) => batch.isLast || batch.first + batch.jobs.length > claimed,
    );
    if (this.ended || !this.#hasRoom(claimed)) return undefined;

    const batch: JobBatch = { first: this.#made, jobs: [], isLast: false };
    let bytes = 0;
    while (batch.jobs.length < BATCH_JOBS && bytes < BATCH_BYTES) {
      const job = await this.#pull();
      if (!job) {
        batch.isLast = true;
        break;
      }
      batch.jobs.push(job);
      for (const { prompt } of job.turns) bytes += bytesOf(prompt);
    }
    this.#made += batch.jobs.length;
    this.ended = batch.isLast;
    this.#waiting.push({ batch, bytes });
    return batch;
  }

  async close(): Promise<void> {
    await this.#source.return?.();
  }

  #hasRoom(claimed: number): boolean {
    const waitingJobs = this.#made - claimed;
    const waitingBytes = this.#waiting.reduce((sum, { bytes }) => sum + bytes, 0);
    if (waitingJobs < Math.max(1, this.#firstWave)) return waitingBytes < FIRST_WAVE_BYTES;
    return waitingJobs < this.#firstWave + SPARE_JOBS && waitingBytes < SPARE_BYTES;
  }

  async #pull(): Promise<LoadJob | undefined> {
    try {
      const { done, value } = await this.#source.next();
      return done ? undefined : value;
    } catch (error) {
      this.error = error;
      return undefined;
    }
  }
}

function bytesOf(prompt: Prompt): number {
  if ("text" in prompt) return prompt.text.length;
  if ("ids" in prompt) return BYTES_PER_TOKEN_ID * prompt.ids.length;
  return JSON.stringify(prompt.messages).length;
}
