import { loadAddon } from "@llmkit/system";
import { packageFolder } from "../assets.js";

export const ops = { read: 0, write: 1, fill: 2, verify: 3, checksum: 4 } as const;
export type Op = (typeof ops)[keyof typeof ops];

export type QueueHandle = { readonly kind: "queue" };
export type RegionHandle = { readonly kind: "region" };
export type WorkerKind = "io_uring" | "threads" | "usrbio" | "content";

/** native/addon.cc. A refused call is an error with the call's name as its message, and an `errno`. */
export interface Addon {
  /** `onFinished` gets three doubles for each request: its tag, its result and its milliseconds. */
  create(onFinished: (completions: ArrayBuffer) => void): QueueHandle;
  start(
    queue: QueueHandle,
    kind: WorkerKind,
    fd: number,
    jobs: number,
    entries: number,
    path: string,
    library: string,
  ): Promise<void>;
  allocate(queue: QueueHandle, bytes: number): Promise<[ArrayBuffer, RegionHandle]>;
  /** Holds a request until `submit`. `low + high * 2^32` is its offset in the file, or its content's key. */
  stage(
    queue: QueueHandle,
    tag: number,
    op: Op,
    region: RegionHandle,
    start: number,
    length: number,
    low: number,
    high: number,
  ): void;
  submit(queue: QueueHandle): void;
  /** Whether the queue keeps the process running. */
  keepAlive(queue: QueueHandle, wanted: 0 | 1): void;
  nudge(queue: QueueHandle): void;
  stop(queue: QueueHandle): void;
  join(queue: QueueHandle): Promise<void>;
  /** Fills, verifies or checksums on the calling thread. */
  work(op: Op, page: Uint8Array, low: number, high: number): number;
  hasChecksum(): 0 | 1;
  preallocate(fd: number, bytes: number): Promise<void>;
  dropCache(fd: number): Promise<void>;
}

let outcome: { addon?: Addon; problem?: unknown } | undefined;

/** The addon, or why it did not load. */
export function findAddon(): { addon?: Addon; problem?: unknown } {
  try {
    outcome ??= { addon: loadAddon<Addon>(packageFolder, "storage") };
  } catch (problem) {
    outcome = { problem };
  }
  return outcome;
}
