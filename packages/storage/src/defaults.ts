// The values that the planner starts from where the user leaves an option open. It may lower them to fit the disk,
// the memory or a slow device, so the option table shows them without filling them in.
import { GIB, MIB } from "@llmkit/core";

/** When a run of rounds ends: after `count` rounds, but not before `minMs` nor much after `maxMs`. */
export interface RoundLimit {
  count: number;
  minMs: number;
  maxMs: number;
}

// The page size, the entries and the counts of rounds are those of SGLang's benchmark/hf3fs/bench_client.py.
// The rest are chosen so that a run with no flags ends within a minute.
export const DEFAULT_PAGE_BYTES = 16 * MIB;
export const DEFAULT_ENTRIES = 8;
export const DEFAULT_JOBS = 4;
export const DEFAULT_FILE_BYTES = 4 * GIB;
/** Each replay of a trace needs time for some tens of loads. */
export const DEFAULT_REPLAY_MS = 15_000;
export const DEFAULT_WARMUP_ROUNDS: RoundLimit = { count: 50, minMs: 0, maxMs: 2000 };
export const DEFAULT_TIMED_ROUNDS: RoundLimit = { count: 100, minMs: 2000, maxMs: 10_000 };

/** Such as "100, for 2 to 10 s". */
export function describeRoundLimit({ count, minMs, maxMs }: RoundLimit): string {
  const seconds = minMs > 0 ? `${minMs / 1000} to ${maxMs / 1000}` : `at most ${maxMs / 1000}`;
  return `${count}, for ${seconds} s`;
}
