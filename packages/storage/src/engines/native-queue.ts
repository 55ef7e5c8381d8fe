import type { Addon, Op, QueueHandle, RegionHandle, WorkerKind } from "./addon.js";
import type { OnIoDone } from "./engine.js";

/** The addon's handle on each buffer that it made. */
export const regions = new WeakMap<ArrayBufferLike, RegionHandle>();

/** A completion is three doubles: the request's tag, its result and its milliseconds. */
const COMPLETION_FIELDS = 3;

export interface WorkerOptions {
  kind: WorkerKind;
  jobs: number;
  entries?: number;
  fd?: number;
  path?: string;
  library?: string;
}

/** JavaScript's end of a queue that native threads serve. The requests of one tick are submitted as one batch. */
export class NativeQueue {
  readonly #addon: Addon;
  readonly #handle: QueueHandle;
  /** Each request's callback, at the index that is its tag. */
  readonly #callbacks: (OnIoDone | undefined)[] = [];
  readonly #freeTags: number[] = [];
  #isSubmitScheduled = false;

  constructor(addon: Addon) {
    this.#addon = addon;
    this.#handle = addon.create((completions) => this.#deliver(new Float64Array(completions)));
  }

  /** Starts the worker threads. Requests may be added before they are up. */
  async start({ kind, jobs, entries = 1, fd = 0, path = "", library = "" }: WorkerOptions): Promise<void> {
    await this.#addon.start(this.#handle, kind, fd, jobs, entries, path, library);
  }

  async allocate(bytes: number): Promise<ArrayBuffer> {
    const [buffer, region] = await this.#addon.allocate(this.#handle, bytes);
    regions.set(buffer, region);
    return buffer;
  }

  /** `low + high * 2^32` is the offset in the file, or the key of the page's content. */
  add(op: Op, view: Uint8Array, low: number, high: number, done: OnIoDone): void {
    const tag = this.#freeTags.pop() ?? this.#callbacks.length;
    const region = regions.get(view.buffer) as RegionHandle;
    this.#addon.stage(this.#handle, tag, op, region, view.byteOffset, view.length, low, high);
    this.#callbacks[tag] = done;
    if (this.#isSubmitScheduled) return;
    this.#isSubmitScheduled = true;
    process.nextTick(this.#submit);
  }

  nudge(): void {
    this.#addon.nudge(this.#handle);
  }

  stop(): void {
    this.#addon.stop(this.#handle);
  }

  join(): Promise<void> {
    return this.#addon.join(this.#handle);
  }

  readonly #submit = (): void => {
    this.#isSubmitScheduled = false;
    this.#addon.submit(this.#handle);
    this.#addon.keepAlive(this.#handle, 1);
  };

  #deliver(completions: Float64Array): void {
    for (let at = 0; at < completions.length; at += COMPLETION_FIELDS) {
      const tag = completions[at];
      const done = this.#callbacks[tag] as OnIoDone;
      this.#callbacks[tag] = undefined;
      this.#freeTags.push(tag);
      const result = completions[at + 1];
      const latencyMs = completions[at + 2];
      done(result, latencyMs);
    }
    const isIdle = this.#freeTags.length === this.#callbacks.length;
    if (isIdle) this.#addon.keepAlive(this.#handle, 0);
  }
}
