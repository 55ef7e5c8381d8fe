import { Worker } from "node:worker_threads";
import { messageOf } from "@llmkit/core";
import { workerUrl } from "../assets.js";
import { LoadError } from "../error.js";

/** The sending threads of one run. They last from pass to pass, so that their code stays compiled. */
export class SenderThreads {
  readonly workers: Worker[] = [];
  readonly #maxThreads: number;
  /** Turns false once any thread has seen the server close connections unannounced. */
  reuseConnections = true;
  /** Set once a thread has failed. */
  error?: LoadError;

  constructor(minThreads: number, maxThreads: number) {
    this.#maxThreads = maxThreads;
    while (this.workers.length < minThreads) this.add();
  }

  get mayGrow(): boolean {
    return this.workers.length < this.#maxThreads;
  }

  add(): Worker {
    const worker = new Worker(workerUrl, { execArgv: [] });
    worker.on("error", (cause) => {
      this.error ??= new LoadError("worker-failed", `a sending thread failed: ${messageOf(cause)}`, {
        cause,
      });
    });
    this.workers.push(worker);
    return worker;
  }

  async close(): Promise<void> {
    await Promise.all(this.workers.map((worker) => worker.terminate()));
  }
}
