import { now } from "../clock.js";
import type { Job } from "../workloads/types.js";
import type { Claim } from "./conversation.js";
import { counter } from "./messages.js";

// A long burst pauses this often to read, so that early replies are not timed late.
const SENDS_BETWEEN_READS = 8;

export interface SchedulerHooks {
  run(claim: Claim): Promise<void>;
  /** Nothing more will be sent from this thread, and nothing is in progress. */
  onDrained(): void;
}

/** Starts each job at its time, counted from the start of the pass, as soon as a slot is free. */
export class Scheduler {
  readonly #counters: Int32Array;
  readonly #concurrency: number;
  readonly #hooks: SchedulerHooks;
  readonly #jobs = new Map<number, Job>();
  #oldest = 0;
  #total = Infinity;
  #startAt?: number;
  #deadline = Infinity;
  #active = 0;
  // Since when a slot has been free: time spent waiting for the server is not the client's lateness.
  #freeSince?: number;
  #timer?: NodeJS.Timeout;
  #paused = false;
  #over = false;

  constructor(counters: Int32Array, concurrency: number, hooks: SchedulerHooks) {
    this.#counters = counters;
    this.#concurrency = concurrency;
    this.#hooks = hooks;
  }

  get maySend(): boolean {
    return !this.#over && now() < this.#deadline;
  }

  add(first: number, jobs: Job[], last: boolean): void {
    if (this.#jobs.size === 0) this.#oldest = first;
    for (const [i, job] of jobs.entries()) this.#jobs.set(first + i, job);
    if (last) this.#total = first + jobs.length;
    this.#pump();
  }

  start(at: number, deadline: number): void {
    this.#startAt = at;
    this.#deadline = deadline;
    this.#pump();
  }

  stop(): void {
    this.#over = true;
    clearTimeout(this.#timer);
  }

  #pump(): void {
    const counters = this.#counters;
    for (let sends = 0; this.#startAt !== undefined && !this.#over && !this.#paused; ) {
      const index = Atomics.load(counters, counter.nextJob);
      while (this.#oldest < index && this.#jobs.delete(this.#oldest)) this.#oldest++;
      const at = now();
      if (index >= this.#total || at >= this.#deadline) {
        if (this.#active > 0) return;
        this.stop();
        this.#hooks.onDrained();
        return;
      }
      const share = Math.ceil(this.#concurrency / Atomics.load(counters, counter.threads));
      if (this.#active >= share || Atomics.load(counters, counter.activeJobs) >= this.#concurrency) {
        this.#freeSince = undefined;
        // A slot that another thread frees gives this one no signal.
        if (this.#active < share) this.#wakeIn(1);
        return;
      }
      this.#freeSince ??= at;
      const job = this.#jobs.get(index);
      if (!job) return;
      const dueAt = job.atMs === undefined ? undefined : this.#startAt + job.atMs;
      if (dueAt !== undefined && dueAt > at) {
        this.#wakeIn(Math.min(dueAt, this.#deadline) - at);
        return;
      }
      if (!this.#claim(index)) continue;
      this.#launch({ index, job, dueAt, lateMs: at - Math.max(dueAt ?? 0, this.#freeSince) });
      if (++sends === SENDS_BETWEEN_READS) this.#pause();
    }
  }

  #claim(index: number): boolean {
    const counters = this.#counters;
    const hasSlot = Atomics.add(counters, counter.activeJobs, 1) < this.#concurrency;
    if (hasSlot && Atomics.compareExchange(counters, counter.nextJob, index, index + 1) === index)
      return true;
    Atomics.sub(counters, counter.activeJobs, 1);
    return false;
  }

  #launch(claim: Claim): void {
    this.#active++;
    // A rejection is a bug, and ends the thread, which the main thread reports.
    void this.#hooks.run(claim).then(() => {
      this.#active--;
      Atomics.sub(this.#counters, counter.activeJobs, 1);
      this.#pump();
    });
  }

  #pause(): void {
    this.#paused = true;
    setImmediate(() => {
      this.#paused = false;
      this.#pump();
    });
  }

  #wakeIn(ms: number): void {
    clearTimeout(this.#timer);
    // Timers overflow past 24 days.
    this.#timer = setTimeout(() => this.#pump(), Math.min(ms, 60_000));
  }
}
