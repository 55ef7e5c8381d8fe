import { setTimeout } from "node:timers/promises";
import { messageOf, tryLockFile } from "@llmkit/core";
import { StorageError } from "../error.js";

const RETRY_MS = 50;

/** Takes core's lock on one of a store's open files, and waits up to `maxWaitMs` for another holder to let go. */
export async function waitForLock(fd: number, store: string, maxWaitMs: number): Promise<void> {
  for (let waitedMs = 0; ; waitedMs += RETRY_MS) {
    const isLocked = await tryLockFile(fd, `the store ${store}`).catch((cause) => {
      throw new StorageError("lock-failed", messageOf(cause), { option: "path", cause });
    });
    if (isLocked) return;
    if (waitedMs >= maxWaitMs) {
      throw new StorageError(
        "store-locked",
        `the store ${store} is open elsewhere; only one user at a time can have it`,
      );
    }
    await setTimeout(RETRY_MS);
  }
}
