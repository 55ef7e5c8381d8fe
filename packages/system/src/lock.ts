import { createHash } from "node:crypto";
import { once } from "node:events";
import { realpath } from "node:fs/promises";
import { createServer } from "node:net";
import { basename, dirname, join } from "node:path";
import { codeOf } from "./error.js";

/**
 * Claims a path whose parent exists. Gives what releases it, or undefined if it is taken. The kernel frees an
 * abstract socket when its process dies, so this lock is never stale; only Linux has them.
 */
export async function tryLock(path: string): Promise<(() => void) | undefined> {
  if (process.platform !== "linux") return () => {};
  const key = createHash("sha256")
    .update(join(await realpath(dirname(path)), basename(path)))
    .digest("hex");
  const lock = createServer((socket) => socket.destroy()).listen(`\0llmkit-${key}`);
  const failure = await once(lock, "listening").catch((error) => error);
  return codeOf(failure) === "EADDRINUSE" ? undefined : () => void lock.close();
}
