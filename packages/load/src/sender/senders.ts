import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { messageOf } from "@llmkit/core";
import { workerUrl } from "../assets.js";
import { now } from "../clock.js";
import { LoadError } from "../error.js";
import type { Job } from "../workloads/types.js";
import { Feeder } from "./feeder.js";
import { counter, type FromSender, type PassSetup, type SenderReport, type ToSender } from "./messages.js";

const FEED_EVERY_MS = 10;
// With no job left to make, the threads' reports wake the loop; this only notices a thread that has died.
const CHECK_EVERY_MS = 250;
// A thread is added after this many reports in a row from threads that are this busy.
const BUSY_REPORTS = 5;
const BUSY = 0.6;

export interface Pass {
  setup: Omit<PassSetup, "reuseConnections">;
  jobs: AsyncIterable<Job>;
  /** How many jobs go out at once at the start. Their prompts and connections are ready beforehand. */
  firstWave: number;
  /** No job starts after this long. */
  durationMs?: number;
  /** Drops the requests in flight. The pass still returns. */
  signal?: AbortSignal;
  /** Holds the start back, once the connections are open. If it rejects, the pass ends with that error. */
  whenReady?(): Promise<void>;
  onStart?(startAt: number): void;
  onReport(report: SenderReport): void;
}

export interface PassSummary {
  peakInFlight: number;
  /** Requests that an abort dropped. */
  dropped: number;
  threads: number;
  /** What the jobs' source threw, if it did. */
  error?: unknown;
}

/** The sending threads. They last from pass to pass, so that their code stays compiled. */
export class Senders {
  readonly #workers: Worker[] = [];
  readonly #most: number;
  #reuseConnections = true;
  #broken?: LoadError;

  /** Starts with `least` threads, and adds more, up to `most`, while they are busy. */
  constructor(least: number, most: number) {
    this.#most = most;
    while (this.#workers.length < least) this.#addWorker();
  }

  async run(pass: Pass): Promise<PassSummary> {
    const counters = new Int32Array(new SharedArrayBuffer(4 * Object.keys(counter).length));
    const setup = { ...pass.setup, reuseConnections: this.#reuseConnections };
    const feeder = new Feeder(pass.jobs, pass.firstWave);
    const running = new Set<Worker>();
    const tell = (message: ToSender, workers: Iterable<Worker> = running): void => {
      for (const worker of workers) worker.postMessage(message);
    };
    const feed = async (): Promise<boolean> => {
      const batch = await feeder.next(Atomics.load(counters, counter.nextJob));
      if (batch && started) tell({ type: "jobs", ...batch });
      return batch !== undefined;
    };
    let started: ToSender | undefined;
    let wake = (): void => {};
    const rest = (ms: number): Promise<void> =>
      new Promise((resolve) => {
        const timer = setTimeout(resolve, ms);
        wake = () => {
          clearTimeout(timer);
          resolve();
        };
      });
    let ready = 0;
    let busyReports = 0;
    let thrown: { error: unknown } | undefined;

    const join = (worker: Worker, connections: number): void => {
      running.add(worker);
      Atomics.add(counters, counter.threads, 1);
      worker.on("message", (message: FromSender) => {
        if (message.type === "ready") ready++;
        else {
          this.#reuseConnections &&= message.reuseConnections;
          busyReports = message.busyMs > BUSY * message.elapsedMs ? busyReports + 1 : 0;
          if (message.done) running.delete(worker);
          try {
            pass.onReport(message);
          } catch (error) {
            thrown ??= { error };
          }
        }
        wake();
      });
      tell({ type: "prepare", setup, counters, connections }, [worker]);
      for (const batch of feeder.waiting) tell({ type: "jobs", ...batch }, [worker]);
    };

    try {
      while (!pass.signal?.aborted && (await feed())) await setImmediate();
      for (const worker of this.#workers) join(worker, Math.ceil(pass.firstWave / this.#workers.length));
      while (ready < running.size && !this.#broken) await rest(CHECK_EVERY_MS);
      await pass.whenReady?.().catch((error) => {
        thrown ??= { error };
      });
      const at = now();
      started = { type: "start", at, deadline: at + (pass.durationMs ?? Infinity) };
      pass.onStart?.(at);
      if (!pass.signal?.aborted && !thrown) tell(started);

      while (running.size > 0) {
        if (this.#broken) throw this.#broken;
        const stopping = pass.signal?.aborted || thrown !== undefined;
        if (stopping) tell({ type: "stop" });
        else if (busyReports >= BUSY_REPORTS * running.size && this.#workers.length < this.#most) {
          busyReports = 0;
          const worker = this.#addWorker();
          join(worker, 0);
          tell(started, [worker]);
        }
        if (!stopping && (await feed())) await setImmediate();
        else if (running.size > 0) await rest(feeder.ended ? CHECK_EVERY_MS : FEED_EVERY_MS);
      }
    } finally {
      for (const worker of this.#workers) worker.removeAllListeners("message");
      await feeder.close();
    }
    const error = thrown?.error ?? feeder.error;
    return {
      dropped: Atomics.load(counters, counter.inFlight),
      peakInFlight: Atomics.load(counters, counter.peakInFlight),
      threads: this.#workers.length,
      error,
    };
  }

  async close(): Promise<void> {
    await Promise.all(this.#workers.map((worker) => worker.terminate()));
  }

  #addWorker(): Worker {
    const worker = new Worker(workerUrl, { execArgv: [] });
    worker.on("error", (cause) => {
      this.#broken ??= new LoadError("worker-failed", `a sending thread failed: ${messageOf(cause)}`, {
        cause,
      });
    });
    this.#workers.push(worker);
    return worker;
  }
}
