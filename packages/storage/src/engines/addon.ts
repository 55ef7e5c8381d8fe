import { loadAddon } from "@llmkit/system";
import { packageFolder } from "../assets.js";

/** The operations of a request, numbered as `Op` is in native/queue.h. */
export const ops = { read: 0, write: 1, fill: 2, verify: 3, checksum: 4, verifyAndEvict: 5 } as const;
export type Op = (typeof ops)[keyof typeof ops];

// The addon's own objects are opaque. `kind` only keeps the two types apart.
export type QueueHandle = { readonly kind: "queue" };
export type RegionHandle = { readonly kind: "region" };
/** The threads that serve a queue: an I/O engine, or `content`, which fills, verifies and checksums pages. */
export type WorkerKind = "io_uring" | "threads" | "usrbio" | "content" | "page_files";

/**
 * The functions of native/addon.cc. A failed system call gives an error with an `errno`, and the call's name
 * as its message.
 */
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
  /** Sets whether the queue keeps the process from exiting. */
  keepAlive(queue: QueueHandle, wanted: 0 | 1): void;
  nudge(queue: QueueHandle): void;
  stop(queue: QueueHandle): void;
  join(queue: QueueHandle): Promise<void>;
  /** Fills, verifies or checksums on the calling thread. */
  work(op: Op, page: Uint8Array, low: number, high: number): number;
  /** Describes a request to the `page_files` workers. It gives the ticket to stage as that request's offset. */
  fileJob(
    action: number,
    isDirect: number,
    checksExistence: number,
    path: string,
    temporaryPath: string,
    evictedPath: string,
    preallocates: number,
  ): number;
  hasChecksum(): 0 | 1;
  preallocate(fd: number, bytes: number): Promise<void>;
  dropCache(fd: number): Promise<void>;
}

interface AddonSearch {
  addon?: Addon;
  /** Why the addon did not load. */
  problem?: unknown;
}

let search: AddonSearch | undefined;

/** Loads the addon on the first call, and remembers the outcome. */
export function findAddon(): AddonSearch {
  try {
    search ??= { addon: loadAddon<Addon>(packageFolder, "storage") };
  } catch (problem) {
    search = { problem };
  }
  return search;
}
