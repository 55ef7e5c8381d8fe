// An I/O engine is a way to read and write a file, as fio's --ioengine is.
export const ioEngineNames = ["io_uring", "threads", "node", "usrbio"] as const;
export type IoEngineName = (typeof ioEngineNames)[number];

export type Direction = "read" | "write";

/** `result` is the bytes moved or a negative errno. `latencyMs` leaves out the wait for a turn. */
export type OnIoDone = (result: number, latencyMs: number) => void;

/** Runs requests in the order given, with no more than its depth in flight. */
export interface IoEngine {
  /** Gives memory that `submit` can use in place. */
  allocate(bytes: number): Promise<ArrayBuffer>;
  /** Queues a request. `buffer` must lie in memory from `allocate`. */
  submit(direction: Direction, offset: number, buffer: Uint8Array, done: OnIoDone): void;
  /** Says what a request's negative errno means, where this engine gives it a meaning of its own. */
  explainErrno?(errno: number): string | undefined;
  /** Makes the engine report any results that it is holding back to batch with later ones. */
  nudge?(): void;
  /** Drops the requests that wait. Those in flight may never report. */
  stop(): void;
  /** After `stop`: waits until the engine has let go of the file. */
  join(): Promise<void>;
}
