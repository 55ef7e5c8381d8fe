// Decides when a sending thread starts each job.
//
// Every thread holds every job. A thread that has a free slot looks at the first unclaimed job, waits until it is
// due, and claims it by advancing a shared counter. So jobs start in order, on whichever thread is free, and the
// concurrency limit holds over all threads, with no message to the main thread in between.
import { setTimeout as sleep } from "node:timers/promises";
import { now } from "../clock.js";
import type { LoadJob } from "../workloads/types.js";
import type { ClaimedJob } from "./conversation.js";
import { counter, type JobBatch } from "./messages.js";

// A long burst pauses this often to read, so that early replies are not timed late.
const SENDS_BETWEEN_READS = 8;
/** A slot that another thread frees gives this one no signal, so a thread that waits for one looks this often. */
const SLOT_POLL_MS = 1;
/** Timers overflow past 24 days, so a long wait is made of shorter ones. */
const MAX_TIMER_MS = 60_000;

export interface SchedulerHooks {
  run(claim: ClaimedJob): Promise<void>;
  /** Nothing more will be sent from this thread, and nothing is in progress. */
  onDrained(): void;
}

/** Starts each job at its time, counted from the start of the pass, as soon as a slot is free. */
export class Scheduler {
  readonly #counters: Int32Array;
  readonly #concurrency: number;
  readonly #hooks: SchedulerHooks;
  readonly #jobs = new Map<number, LoadJob>();
  /** The lowest index in `#jobs`. */
  #oldest = 0;
  /** The number of jobs in the pass, once the last batch has come. */
  #total = Infinity;
  #startAt?: number;
  #deadline = Infinity;
  /** The jobs in progress on this thread. */
  #active = 0;
  /** Since when a slot has been free. Time spent waiting for the server is not the client's lateness. */
  #freeSince?: number;
  #timer?: NodeJS.Timeout;
  #isPaused = false;
  #isStopped = false;

  constructor(counters: Int32Array, concurrency: number, hooks: SchedulerHooks) {
    this.#counters = counters;
    this.#concurrency = concurrency;
    this.#hooks = hooks;
  }

  get maySend(): boolean {
    return !this.#isStopped && now() < this.#deadline;
  }

  /** Ends early once nothing more may be sent. */
  async waitUntil(at: number): Promise<void> {
    while (this.maySend && now() < at) {
      await sleep(Math.min(Math.min(at, this.#deadline) - now(), MAX_TIMER_MS), undefined, { ref: false });
    }
  }

  add({ first, jobs, isLast }: JobBatch): void {
    if (this.#jobs.size === 0) this.#oldest = first;
    for (const [i, job] of jobs.entries()) this.#jobs.set(first + i, job);
    if (isLast) this.#total = first + jobs.length;
    this.#startDueJobs();
  }

  start(at: number, deadline: number): void {
    this.#startAt = at;
    this.#deadline = deadline;
    this.#startDueJobs();
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
  }

  /** Starts jobs until it must wait: for a slot, for a job's time, or for more jobs. */
  #startDueJobs(): void {
    const counters = this.#counters;
    let sends = 0;
    while (this.#startAt !== undefined && !this.#isStopped && !this.#isPaused) {
      const index = Atomics.load(counters, counter.nextJob);
      // The jobs before `index` are claimed, by this thread or another.
      while (this.#oldest < index && this.#jobs.delete(this.#oldest)) this.#oldest++;
      const at = now();
      if (index >= this.#total || at >= this.#deadline) {
        if (this.#active > 0) return;
        this.stop();
        this.#hooks.onDrained();
        return;
      }
      const threadSlots = Math.ceil(this.#concurrency / Atomics.load(counters, counter.threads));
      if (this.#active >= threadSlots || Atomics.load(counters, counter.activeJobs) >= this.#concurrency) {
        this.#freeSince = undefined;
        if (this.#active < threadSlots) this.#wakeIn(SLOT_POLL_MS);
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
      sends++;
      if (sends === SENDS_BETWEEN_READS) this.#pause();
    }
  }

  /** Takes a slot and the job. Returns false if another thread took either first. */
  #claim(index: number): boolean {
    const counters = this.#counters;
    const hasSlot = Atomics.add(counters, counter.activeJobs, 1) < this.#concurrency;
    if (hasSlot && Atomics.compareExchange(counters, counter.nextJob, index, index + 1) === index) {
      return true;
    }
    Atomics.sub(counters, counter.activeJobs, 1);
    return false;
  }

  #launch(claim: ClaimedJob): void {
    this.#active++;
    // A rejection is a bug, and ends the thread, which the main thread reports.
    void this.#hooks.run(claim).then(() => {
      this.#active--;
      Atomics.sub(this.#counters, counter.activeJobs, 1);
      this.#startDueJobs();
    });
  }

  #pause(): void {
    this.#isPaused = true;
    setImmediate(() => {
      this.#isPaused = false;
      this.#startDueJobs();
    });
  }

  #wakeIn(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#startDueJobs(), Math.min(ms, MAX_TIMER_MS));
  }
}
