// Times how soon the tuner ends a trial once the server has logged a failure.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { tuneExperts } from "@llmkit/tuner";
import { fakeIn } from "../../packages/tuner/test/fake.js";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";

const MAX_STOP_MS = 2000;
const ROUNDS = 5;

const hanging = (line: string): object => ({ lines: [line], ending: "hang" });
const inRequest = (status: number, line: string): object => ({
  routes: { "/v1/completions": { status, lines: [line] } },
});
const failures = {
  "out of memory while loading": hanging("torch.OutOfMemoryError: CUDA out of memory."),
  "a shrunk pool": hanging("max_total_tokens=8192 is larger than the profiled value 100."),
  "a crash of unknown cause": hanging("Received sigquit from a child process."),
  "out of memory in a request": inRequest(0, "torch.OutOfMemoryError: CUDA out of memory."),
  "a failed allocation, answered with 500": inRequest(
    500,
    "graph_reserve: failed to allocate compute buffers",
  ),
};

/** From the log line to the trial's end, for a server that stays up and, like its worker, ignores SIGTERM. */
async function timeOf(folder: string, failure: object): Promise<number> {
  const { options, script, survivors } = fakeIn(folder);
  script({ always: { ...failure, stubborn: true } });
  const stop = new AbortController();
  let endedAt = Number.NaN;
  await tuneExperts({
    ...options,
    signal: stop.signal,
    onProgress({ phase }) {
      if (phase !== "ended") return;
      endedAt = survivors().length > 0 ? Infinity : Date.now();
      stop.abort();
    },
  });
  return endedAt - Number(readFileSync(join(folder, "said"), "utf8"));
}

export async function checkStopping(): Promise<Comparison[]> {
  const rows: Comparison[] = [];
  for (const [name, failure] of Object.entries(failures)) {
    const times: number[] = [];
    while (times.length < ROUNDS) times.push(await inTempFolder((folder) => timeOf(folder, failure)));
    const worst = Math.max(...times);
    rows.push({
      name,
      figures: `at worst ${worst} of ${MAX_STOP_MS} ms allowed`,
      ratios: [MAX_STOP_MS / worst],
      target: 1,
    });
  }
  return rows;
}
