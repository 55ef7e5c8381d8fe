import type { Addon, Op, QueueHandle, RegionHandle, WorkerKind } from "./addon.js";
import type { Done } from "./engine.js";

/** The addon's handle on each buffer that it made. */
export const regions = new WeakMap<ArrayBufferLike, RegionHandle>();

export interface Workers {
  kind: WorkerKind;
  jobs: number;
  entries?: number;
  fd?: number;
  path?: string;
  library?: string;
}

/** JavaScript's end of a queue that native threads serve. All that one turn of the event loop adds goes at once. */
export class NativeQueue {
  readonly #addon: Addon;
  readonly #handle: QueueHandle;
  readonly #callbacks: (Done | undefined)[] = [];
  readonly #freeTags: number[] = [];
  #staged = false;

  constructor(addon: Addon) {
    this.#addon = addon;
    this.#handle = addon.create((completions) => this.#deliver(new Float64Array(completions)));
  }

  /** Requests may be added before this ends. */
  async start({ kind, jobs, entries = 1, fd = 0, path = "", library = "" }: Workers): Promise<void> {
    await this.#addon.start(this.#handle, kind, fd, jobs, entries, path, library);
  }

  async allocate(bytes: number): Promise<ArrayBuffer> {
    const [buffer, region] = await this.#addon.allocate(this.#handle, bytes);
    regions.set(buffer, region);
    return buffer;
  }

  add(op: Op, view: Uint8Array, low: number, high: number, done: Done): void {
    const tag = this.#freeTags.pop() ?? this.#callbacks.length;
    const region = regions.get(view.buffer) as RegionHandle;
    this.#addon.stage(this.#handle, tag, op, region, view.byteOffset, view.length, low, high);
    this.#callbacks[tag] = done;
    if (this.#staged) return;
    this.#staged = true;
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
    this.#staged = false;
    this.#addon.submit(this.#handle);
    this.#addon.keepAlive(this.#handle, 1);
  };

  #deliver(completions: Float64Array): void {
    for (let at = 0; at < completions.length; at += 3) {
      const tag = completions[at];
      const done = this.#callbacks[tag] as Done;
      this.#callbacks[tag] = undefined;
      this.#freeTags.push(tag);
      done(completions[at + 1], completions[at + 2]);
    }
    if (this.#freeTags.length === this.#callbacks.length) this.#addon.keepAlive(this.#handle, 0);
  }
}
