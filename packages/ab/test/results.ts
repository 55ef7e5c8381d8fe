import { documentWith } from "../../../test/documents.js";
import { scratchFolder } from "../../../test/scratch.js";

/** `slow1.json` to `slow4.json` take twice the time of `fast1.json` to `fast4.json`. */
export function results(): { cwd: string; warmup: number; maxPairs: number } {
  const files = [1, 2, 3, 4].flatMap((pair) => [
    [`fast${pair}.json`, JSON.stringify(documentWith({ time_ms: [pair], failed_requests: [0] }))],
    [`slow${pair}.json`, JSON.stringify(documentWith({ time_ms: [2 * pair], failed_requests: [0] }))],
  ]);
  const failed = JSON.stringify(documentWith({ time_ms: [1], failed_requests: [2] }));
  return {
    cwd: scratchFolder({ ...Object.fromEntries(files), "failed.json": failed }),
    warmup: 0,
    maxPairs: 4,
  };
}
