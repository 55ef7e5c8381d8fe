import { setTimeout } from "node:timers/promises";
import { messageOf, tryLockFile } from "@llmkit/core";
import { StorageError } from "../error.js";

const RETRY_MS = 50;

/** Locks one of a store's open files until its last use ends, waiting up to `patienceMs` for another holder. */
export async function lock(fd: number, store: string, patienceMs: number): Promise<void> {
  for (let waited = 0; ; waited += RETRY_MS) {
    const isLocked = await tryLockFile(fd, `the store ${store}`).catch((cause) => {
      throw new StorageError("lock-failed", messageOf(cause), { option: "path", cause });
    });
    if (isLocked) return;
    if (waited >= patienceMs) {
      throw new StorageError(
        "store-locked",
        `the store ${store} is open elsewhere; only one user at a time can have it`,
      );
    }
    await setTimeout(RETRY_MS);
  }
}
