import type { OnIoDone } from "../../engines/engine.js";

/**
 * All the calls that one page's file needs.
 *
 * - `load` reads the file into the buffer.
 * - `store` removes `evictedPath`, and writes the buffer to a new file. It makes the folders that are missing.
 * - `drop` asks the kernel to forget the file's flushed content.
 * - `writeBack` flushes the file, and then drops it.
 * - `sync` flushes everything that was stored below the folder `path`.
 */
export interface FileJob {
  action: "load" | "store" | "drop" | "writeBack" | "sync";
  path: string;
  isDirect?: boolean;
  /** First asks whether `path` exists. A load fails if it does not, and a store fails if it does. */
  checksExistence?: boolean;
  /** A store writes this file, and then renames it to `path`. */
  temporaryPath?: string;
  evictedPath?: string;
  /** A store reserves the file's blocks before it writes. Only the native workers can. */
  preallocates?: boolean;
}

/** Runs jobs in the order given, a fixed number at a time. */
export interface FileWorkers {
  /** Gives memory that `submit` can use in place. */
  allocate(bytes: number): Promise<ArrayBuffer>;
  /** `done` gets the bytes moved, or a negative errno. */
  submit(job: FileJob, buffer: Uint8Array | undefined, done: OnIoDone): void;
  /** Makes the workers report any results that they are holding back to batch with later ones. */
  nudge?(): void;
  /** Drops the jobs that wait. */
  stop(): void;
  /** After `stop`: waits until no job is running. */
  join(): Promise<void>;
}
