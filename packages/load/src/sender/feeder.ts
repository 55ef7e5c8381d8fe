import type { Job } from "../workloads/types.js";

const SPARE_JOBS = 2048;
const SPARE_BYTES = 16 * 2 ** 20;
// The jobs that go out at the very start may take more, so that long prompts do not thin the first wave.
const FIRST_WAVE_BYTES = 128 * 2 ** 20;
// A sending thread unpacks each batch between reads, so batches are small.
const BATCH_JOBS = 32;
const BATCH_BYTES = 256 * 1024;

export interface Batch {
  first: number;
  jobs: Job[];
  last: boolean;
}

/** Makes jobs ahead of the sending threads, within bounds. */
export class Feeder {
  readonly #source: AsyncIterator<Job>;
  readonly #firstWave: number;
  #waiting: { batch: Batch; bytes: number }[] = [];
  #made = 0;
  ended = false;
  /** What the source threw, which ends the jobs but not those already made. */
  error?: unknown;

  constructor(jobs: AsyncIterable<Job>, firstWave: number) {
    this.#source = jobs[Symbol.asyncIterator]();
    this.#firstWave = firstWave;
  }

  /** The batches that still hold unclaimed jobs, for a thread that joins late. */
  get waiting(): Batch[] {
    return this.#waiting.map(({ batch }) => batch);
  }

  /** The next batch, or undefined if enough are waiting. */
  async next(claimed: number): Promise<Batch | undefined> {
    this.#waiting = this.#waiting.filter(
      ({ batch }) => batch.last || batch.first + batch.jobs.length > claimed,
    );
    const ahead = this.#made - claimed;
    const held = this.#waiting.reduce((sum, { bytes }) => sum + bytes, 0);
    const wanted =
      ahead < Math.max(1, this.#firstWave)
        ? held < FIRST_WAVE_BYTES
        : ahead < this.#firstWave + SPARE_JOBS && held < SPARE_BYTES;
    if (this.ended || !wanted) return undefined;

    const batch: Batch = { first: this.#made, jobs: [], last: false };
    let bytes = 0;
    while (!batch.last && batch.jobs.length < BATCH_JOBS && bytes < BATCH_BYTES) {
      const job = await this.#pull();
      if (!job) batch.last = true;
      else {
        batch.jobs.push(job);
        bytes += sizeOf(job);
      }
    }
    this.#made += batch.jobs.length;
    this.ended = batch.last;
    this.#waiting.push({ batch, bytes });
    return batch;
  }

  async close(): Promise<void> {
    await this.#source.return?.();
  }

  async #pull(): Promise<Job | undefined> {
    try {
      const { done, value } = await this.#source.next();
      return done ? undefined : value;
    } catch (error) {
      this.error = error;
      return undefined;
    }
  }
}

function sizeOf({ turns }: Job): number {
  return turns.reduce((bytes, { prompt }) => {
    if ("text" in prompt) return bytes + prompt.text.length;
    return bytes + ("ids" in prompt ? 8 * prompt.ids.length : JSON.stringify(prompt.messages).length);
  }, 0);
}
