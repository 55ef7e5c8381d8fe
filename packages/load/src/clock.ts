// `performance.now()` starts anew in each thread. The first reading loads the module, so it is thrown away.
performance.now();
const offset = Number(process.hrtime.bigint()) / 1e6 - performance.now();

/** Milliseconds on the system's monotonic clock, comparable between threads and processes. */
export function now(): number {
  return performance.now() + offset;
}
