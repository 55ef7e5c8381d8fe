import { LlmkitError } from "@llmkit/core";

export type StorageErrorCode = keyof typeof StorageError.codes;

/** Every error this package throws or returns, apart from an aborted signal's reason. Branch on `code`. */
export class StorageError extends LlmkitError<StorageErrorCode> {
  static override readonly codes = {
    // The options, the path or the machine do not allow what was asked for.
    "invalid-option": "usage",
    "invalid-path": "usage",
    "path-exists": "usage",
    "read-only": "usage",
    misaligned: "usage",
    "engine-unavailable": "usage",
    "direct-unavailable": "usage",
    "insufficient-space": "usage",
    "insufficient-memory": "usage",
    "invalid-model": "usage",
    "invalid-trace": "usage",

    // A client or a store refused a call. The benchmark makes its own, so there these are failures of the run.
    "out-of-range": "run",
    "invalid-store": "run",
    "geometry-mismatch": "run",
    "store-locked": "run",
    "lock-failed": "run",
    "store-full": "run",
    closed: "run",

    // The I/O itself went wrong.
    "disk-full": "run",
    "short-read": "run",
    "short-write": "run",
    timeout: "run",
    "io-failed": "run",
    "corrupt-page": "run",
    "benchmark-crashed": "run",
  } as const;

  override readonly name = "StorageError";
}
