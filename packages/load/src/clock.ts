// `performance.now()` counts from each thread's own start, so its offset from the system's clock is measured once.
// Its first call is slow, because Node loads a module for it, and would skew the offset. That reading is discarded.
performance.now();
const offsetMs = Number(process.hrtime.bigint()) / 1e6 - performance.now();

/** Milliseconds on the system's monotonic clock, comparable between threads and processes. */
export function now(): number {
  return performance.now() + offsetMs;
}
