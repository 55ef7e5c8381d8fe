import { spawn } from "node:child_process";
import { setTimeout } from "node:timers/promises";
import { StorageError } from "../error.js";

const RETRY_MS = 50;

/**
 * Locks an open file until its last use ends, however the process does. Node has no flock(2) and the addon is
 * optional, so flock(1) locks the descriptor that it inherits. Returns why it could not lock, if it could not.
 */
export async function lock(fd: number, store: string, patienceMs: number): Promise<string | undefined> {
  for (let waited = 0; ; waited += RETRY_MS) {
    const { held, problem } = await tryLock(fd);
    if (!held) return problem;
    if (waited >= patienceMs) {
      throw new StorageError(
        "store-locked",
        `the store ${store} is open elsewhere; only one user at a time can have it`,
      );
    }
    await setTimeout(RETRY_MS);
  }
}

function tryLock(fd: number): Promise<{ held: boolean; problem?: string }> {
  return new Promise((resolve) => {
    const child = spawn("flock", ["-n", "3"], { cwd: "/", stdio: ["ignore", "ignore", "pipe", fd] });
    let said = "";
    child.stderr?.on("data", (text) => {
      said += text;
    });
    child.on("error", () => resolve({ held: false, problem: "the flock program is missing" }));
    // It is silent only when another process has the lock.
    child.on("close", (code) =>
      resolve({ held: code === 1 && !said, problem: code === 0 ? undefined : said.trim() || "flock failed" }),
    );
  });
}
