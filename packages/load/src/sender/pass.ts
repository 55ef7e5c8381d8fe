// The main thread's side of one pass: it feeds jobs to the sending threads, starts them together, collects their
// reports, and adds a thread while they are busy.
import { setImmediate } from "node:timers/promises";
import type { Worker } from "node:worker_threads";
import { sum } from "@llmkit/core";
import { now } from "../clock.js";
import type { LoadJob, Turn } from "../workloads/types.js";
import { Feeder } from "./feeder.js";
import {
  counter,
  type FromSender,
  type PassSetup,
  type SenderReport,
  type ToSender,
  type TurnOrder,
} from "./messages.js";
import type { SenderThreads } from "./threads.js";

const FEED_EVERY_MS = 10;
/** With no job left to make, the threads' reports wake the loop. This interval only notices a thread that has died. */
const CHECK_EVERY_MS = 250;
/** A thread is added after this many busy reports in a row for each running thread. */
const BUSY_REPORTS_PER_THREAD = 5;
const BUSY_UTILIZATION = 0.6;

export interface PassOptions {
  setup: PassSetup;
  jobs: AsyncIterable<LoadJob>;
  /** Needed for jobs that have a `session`. */
  sessionTurn?(session: number, turn: number): Turn;
  /** How many jobs go out at once at the start. Their prompts and connections are ready beforehand. */
  firstWave: number;
  /** No job starts after this long. */
  durationMs?: number;
  /** Drops the requests in flight. The pass still returns. */
  signal?: AbortSignal;
  /** Holds the start back, once the connections are open. If it rejects, the pass ends with that error. */
  whenReady?(): Promise<void>;
  onStart?(startAt: number): void;
  /** `partialReplies` is that of all the threads together. */
  onReport(report: SenderReport, partialReplies: number): void;
}

export interface PassSummary {
  peakInFlight: number;
  /** The requests that were still in flight when the pass was stopped. */
  dropped: number;
  threads: number;
  /** What `jobs`, `whenReady` or `onReport` threw, if one did. */
  error?: unknown;
}

/** Throws only if a thread has failed. */
export function runPass(threads: SenderThreads, options: PassOptions): Promise<PassSummary> {
  return new Pass(threads, options).run();
}

class Pass {
  readonly #threads: SenderThreads;
  readonly #options: PassOptions;
  readonly #feeder: Feeder;
  readonly #reuseConnections: boolean;
  readonly #counters = new Int32Array(
    new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT * Object.keys(counter).length),
  );
  /** The threads that have joined this pass and not yet sent their last report. */
  readonly #running = new Set<Worker>();
  readonly #partialReplies = new Map<Worker, number>();
  #readyThreads = 0;
  #busyReports = 0;
  /** The first thing that a callback threw. */
  #thrown?: { error: unknown };
  #wake = (): void => {};

  constructor(threads: SenderThreads, options: PassOptions) {
    this.#threads = threads;
    this.#options = options;
    this.#feeder = new Feeder(options.jobs, options.firstWave);
    this.#reuseConnections = threads.reuseConnections;
  }

  async run(): Promise<PassSummary> {
    try {
      await this.#prepare();
      await this.#send();
    } finally {
      for (const worker of this.#threads.workers) worker.removeAllListeners("message");
      await this.#feeder.close();
    }
    return {
      dropped: Atomics.load(this.#counters, counter.inFlight),
      peakInFlight: Atomics.load(this.#counters, counter.peakInFlight),
      threads: this.#threads.workers.length,
      error: this.#thrown?.error ?? this.#feeder.error,
    };
  }

  get #isStopping(): boolean {
    return this.#options.signal?.aborted === true || this.#thrown !== undefined;
  }

  /** Makes the first jobs and opens their connections. */
  async #prepare(): Promise<void> {
    const { firstWave, whenReady } = this.#options;
    const { workers } = this.#threads;
    while (!this.#isStopping && (await this.#feed())) await setImmediate();
    for (const worker of workers) this.#join(worker, Math.ceil(firstWave / workers.length));
    while (this.#readyThreads < this.#running.size && !this.#threads.error) await this.#sleep(CHECK_EVERY_MS);
    await whenReady?.().catch((error) => {
      this.#thrown ??= { error };
    });
  }

  async #send(): Promise<void> {
    const { durationMs = Infinity, onStart } = this.#options;
    const startAt = now();
    const start: ToSender = { type: "start", at: startAt, deadline: startAt + durationMs };
    onStart?.(startAt);
    if (!this.#isStopping) this.#tellAll(start);

    while (this.#running.size > 0) {
      if (this.#threads.error) throw this.#threads.error;
      let madeJobs = false;
      if (this.#isStopping) {
        this.#tellAll({ type: "stop" });
      } else {
        this.#addThreadIfBusy(start);
        madeJobs = await this.#feed();
      }
      if (madeJobs) await setImmediate();
      else if (this.#running.size > 0) await this.#sleep(this.#feeder.ended ? CHECK_EVERY_MS : FEED_EVERY_MS);
    }
  }

  /** Makes one more batch for the running threads. Returns false if none was needed. */
  async #feed(): Promise<boolean> {
    const batch = await this.#feeder.next(Atomics.load(this.#counters, counter.nextJob));
    if (batch) this.#tellAll({ type: "jobs", batch });
    return batch !== undefined;
  }

  #addThreadIfBusy(start: ToSender): void {
    if (this.#busyReports < BUSY_REPORTS_PER_THREAD * this.#running.size || !this.#threads.mayGrow) return;
    this.#busyReports = 0;
    const worker = this.#threads.add();
    this.#join(worker, 0);
    tell(worker, start);
  }

  #join(worker: Worker, connections: number): void {
    this.#running.add(worker);
    Atomics.add(this.#counters, counter.threads, 1);
    worker.on("message", (message: FromSender) => {
      if (message.type === "ready") this.#readyThreads++;
      else if (message.type === "order") this.#onOrder(worker, message);
      else this.#onReport(worker, message);
      this.#wake();
    });
    tell(worker, {
      type: "prepare",
      setup: this.#options.setup,
      counters: this.#counters,
      reuseConnections: this.#reuseConnections,
      connections,
    });
    for (const batch of this.#feeder.waiting) tell(worker, { type: "jobs", batch });
  }

  #onOrder(worker: Worker, { ticket, session, turn }: TurnOrder): void {
    const { sessionTurn } = this.#options;
    if (sessionTurn) tell(worker, { type: "turn", ticket, turn: sessionTurn(session, turn) });
  }

  #onReport(worker: Worker, report: SenderReport): void {
    this.#threads.reuseConnections &&= report.reuseConnections;
    const isBusy = report.busyMs > BUSY_UTILIZATION * report.elapsedMs;
    this.#busyReports = isBusy ? this.#busyReports + 1 : 0;
    if (report.done) this.#running.delete(worker);
    this.#partialReplies.set(worker, report.partialReplies);
    try {
      this.#options.onReport(report, sum([...this.#partialReplies.values()]));
    } catch (error) {
      this.#thrown ??= { error };
    }
  }

  #tellAll(message: ToSender): void {
    for (const worker of this.#running) tell(worker, message);
  }

  /** Any message from a thread ends the sleep early. */
  #sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}

function tell(worker: Worker, message: ToSender): void {
  worker.postMessage(message);
}
