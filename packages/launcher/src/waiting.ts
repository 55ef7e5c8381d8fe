import { setTimeout as sleep } from "node:timers/promises";

const FIRST_PAUSE_MS = 10;
const MAX_PAUSE_MS = 200;
const PAUSE_GROWTH = 1.5;

/** Calls `check` until it gives true or the time is up, and at least once. */
export async function pollUntil(check: () => boolean | Promise<boolean>, limitMs: number): Promise<boolean> {
  const deadline = performance.now() + limitMs;
  let pauseMs = FIRST_PAUSE_MS;
  while (!(await check())) {
    const leftMs = deadline - performance.now();
    if (leftMs <= 0) return false;
    await sleep(Math.min(pauseMs, leftMs));
    pauseMs = Math.min(PAUSE_GROWTH * pauseMs, MAX_PAUSE_MS);
  }
  return true;
}

/** The promise's value, or `undefined` once the time is up. */
export function within<Value>(promise: Promise<Value>, limitMs: number): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, limitMs, undefined);
    promise.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
