const DURATION_PER_WARMUP = 10;
const MAX_WARMUP_MS = 1000;

/** The default warm-up lasts a tenth of the timed phase, up to a limit. */
export function warmUpMsFor(durationMs: number): number {
  return Math.min(MAX_WARMUP_MS, durationMs / DURATION_PER_WARMUP);
}
