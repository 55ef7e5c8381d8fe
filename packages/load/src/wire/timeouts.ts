// How long a request may take before it fails.

export const DEFAULT_STALL_MS = 600_000;
export const DEFAULT_OVERRUN_MS = 60_000;

export interface Timeouts {
  /** How long a request may go without a token. */
  stallMs: number;
  /** How long a reply may go on once it has passed its length limit. */
  overrunMs: number;
}

/** The user's timeout, if there is one, stands for both. */
export function timeoutsOf(timeoutMs?: number): Timeouts {
  return { stallMs: timeoutMs ?? DEFAULT_STALL_MS, overrunMs: timeoutMs ?? DEFAULT_OVERRUN_MS };
}
