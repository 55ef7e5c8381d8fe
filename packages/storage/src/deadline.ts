import { explain, timedOut } from "./explain.js";

/**
 * Deadlines count this many ticks instead of reading the clock, so that a blocked event loop or a suspended
 * process is not taken for a hung mount.
 */
export const TICKS = 8;

/** Gives `work` its deadline and explains its failure. The call itself cannot be cancelled. */
export function attempt<Value>(action: string, timeoutMs: number, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    let ticks = 0;
    const timer = setInterval(() => {
      if (++ticks < TICKS) return;
      clearInterval(timer);
      reject(timedOut(action, timeoutMs));
    }, timeoutMs / TICKS);
    work.then(resolve, (cause) => reject(explain(action, cause))).finally(() => clearInterval(timer));
  });
}
