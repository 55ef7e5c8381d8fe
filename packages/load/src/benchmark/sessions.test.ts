import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { run, simulator } from "../../test/harness.js";
import { jsonl } from "../workloads/testing.js";

const turn = (t: number, hash_ids: number[], think_time = 0) => ({
  t,
  in: 64 * hash_ids.length + 10,
  out: 5,
  hash_ids,
  api_time: 0.01,
  think_time,
});

function replay(...sessions: unknown[][]) {
  const data = jsonl(...sessions.map((requests) => ({ block_size: 64, requests })));
  return { datasetPath: join(scratchFolder({ data }), "data"), numPrompts: undefined };
}

test.each([1, 2])(
  "on %d threads, a turn follows its reply and think time, and hits its prefix",
  async (workers) => {
    const { url } = await simulator({ ttftMs: 60 });
    // The recorded times are far apart, and must not be waited for.
    const session = [turn(0, [1, 2]), turn(1000, [1, 2, 3], 0.1), turn(2000, [1, 4], 0.2)];
    const progress = [];
    const options = {
      ...replay(session, session, session),
      workers,
      onProgress: (step) => progress.push(step),
    };
    const { records, values, codes } = await run(url, options);
    expect(values).toMatchObject({ completed: 9, input_tokens: 3 * (138 + 202 + 138), output_tokens: 45 });
    const [first, second, third] = [0, 1, 2].map((job) => records.filter(({ index }) => index === job));
    for (const turns of [first, second, third]) {
      expect(turns.map(({ cachedTokens }) => cachedTokens)).toEqual([0, 128, 64]);
      expect(turns[1].sentAtMs - turns[0].endedAtMs).toBeGreaterThanOrEqual(100);
      expect(turns[2].sentAtMs - turns[1].endedAtMs).toBeGreaterThanOrEqual(200);
    }
    // A session keeps its slot while it thinks.
    expect(third[0].sentAtMs).toBeGreaterThanOrEqual(Math.min(first[2].endedAtMs, second[2].endedAtMs));
    expect(progress.at(-1)).toMatchObject({ done: 3, total: 3 });
    expect(codes).not.toContain("inexact-prompts");
  },
);

test("a parent goes on only after its sub-agent, however slow the server is", async () => {
  const { url } = await simulator({ ttftMs: 100 });
  const subagent = { t: 0.02, type: "subagent", requests: [turn(0, [1, 7]), turn(0.02, [1, 7, 8])] };
  const { records } = await run(url, replay([turn(0, [1, 2]), subagent, turn(0.06, [1, 2, 3], 0.05)]));
  expect(records.map(({ turn, cachedTokens }) => [turn, cachedTokens])).toEqual([
    [0, 0],
    [1, 64],
    [2, 128],
    [3, 128],
  ]);
  expect(records[3].sentAtMs).toBeGreaterThanOrEqual(records[2].endedAtMs);
});

test("a failed turn does not end its session", async () => {
  const { url } = await simulator({ contextLength: 200 });
  const { values } = await run(url, replay([turn(0, [1]), turn(1, [1, 2, 3, 4]), turn(2, [1, 2])]));
  expect(values).toMatchObject({ completed: 2, failed_requests: 1 });
});

test.each([[{ maxConcurrency: 2 }], [{ maxConcurrency: undefined, requestRate: 1, arrival: "constant" }]])(
  "with %j, the run's duration ends a long think time",
  async (pacing) => {
    const { url } = await simulator();
    const session = [turn(0, [1]), turn(9000, [1, 2], 8000), turn(9001, [1, 2])];
    const { values } = await run(url, { ...replay(session), ...pacing, durationMs: 2000 });
    expect(values.completed).toBe(2);
  },
);

test("an interrupt ends a long think time, and keeps what was measured", async () => {
  const { url } = await simulator();
  const controller = new AbortController();
  const options = { ...replay([turn(0, [1]), turn(9000, [1, 2], 8000)]), signal: controller.signal };
  const { values, document } = await run(url, { ...options, onRecord: () => controller.abort() });
  expect(values.completed).toBe(1);
  expect(document.cases[0].complete).toBe(false);
});
