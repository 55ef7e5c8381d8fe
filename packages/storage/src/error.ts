export type StorageErrorCode =
  // What was asked for cannot be done.
  | "invalid-option"
  | "invalid-path"
  | "path-exists"
  | "read-only"
  | "misaligned"
  | "out-of-range"
  | "engine-unavailable"
  | "direct-unavailable"
  | "insufficient-space"
  | "insufficient-memory"
  | "invalid-model"
  | "invalid-store"
  | "geometry-mismatch"
  | "store-locked"
  | "lock-failed"
  | "closed"
  // Something went wrong while doing it.
  | "disk-full"
  | "short-read"
  | "short-write"
  | "timeout"
  | "io-failed"
  | "corrupt-page"
  | "store-full"
  | "benchmark-crashed";

/** Every error this package throws or returns, apart from an aborted signal's reason. Branch on `code`. */
export class StorageError extends Error {
  override readonly name = "StorageError";
  /** The option to change, such as `pageBytes`, where one is to blame. */
  readonly option?: string;

  constructor(
    readonly code: StorageErrorCode,
    message: string,
    options: ErrorOptions & { option?: string } = {},
  ) {
    super(message, options);
    this.option = options.option;
  }
}
