export const engineNames = ["io_uring", "threads", "node", "usrbio"] as const;
export type EngineName = (typeof engineNames)[number];

export type Direction = "read" | "write";

/** `result` is the bytes moved or a negative errno. `latencyMs` leaves out the wait for a turn. */
export type Done = (result: number, latencyMs: number) => void;

/** Runs requests in the order given, with no more than its depth in flight. */
export interface Engine {
  /** Memory that `submit` can use in place. */
  allocate(bytes: number): Promise<ArrayBuffer>;
  /** `buffer` must lie in memory from `allocate`. */
  submit(direction: Direction, offset: number, buffer: Uint8Array, done: Done): void;
  /** Asks for any results that it is holding back to report together with later ones. */
  nudge?(): void;
  /** Drops the requests that wait. Those in flight may never report. */
  stop(): void;
  /** After `stop`: waits until the engine has let go of the file. */
  join(): Promise<void>;
}
