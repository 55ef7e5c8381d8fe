import { StorageError } from "./error.js";
import { toStorageError } from "./system-errors.js";

/**
 * A deadline counts this many ticks of a timer instead of reading the clock, so that a blocked event loop or a
 * suspended process is not taken for a hung mount.
 */
export const TICKS_PER_DEADLINE = 8;

/**
 * Waits for a call to the file system, and rejects with a StorageError if it fails or takes over `timeoutMs`.
 * The call itself cannot be cancelled. `action` follows "cannot" in the error.
 */
export function withDeadline<Value>(action: string, timeoutMs: number, call: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    let ticks = 0;
    const timer = setInterval(() => {
      ticks++;
      if (ticks < TICKS_PER_DEADLINE) return;
      clearInterval(timer);
      reject(timeoutError(action, timeoutMs));
    }, timeoutMs / TICKS_PER_DEADLINE);
    call.then(resolve, (cause) => reject(toStorageError(action, cause))).finally(() => clearInterval(timer));
  });
}

export function timeoutError(action: string, timeoutMs: number): StorageError {
  const message = `cannot ${action}: no answer in ${timeoutMs / 1000} s; the mount or device may be hung`;
  return new StorageError("timeout", message, { option: "timeoutMs" });
}
