import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { openTrace } from "../open.js";
import { jsonl, readWhole, reusedBlocks } from "../testing.js";

const file = (data: string) => join(scratchFolder({ data }), "data");

describe("weka", () => {
  const turn = (t: number, hash_ids: number[], more = {}) => ({
    t,
    type: "n",
    in: 64 * hash_ids.length + 10,
    out: 5,
    hash_ids,
    api_time: 1,
    ...more,
  });
  const session = (requests: unknown[], hash_id_scope = "local") => ({
    block_size: 64,
    hash_id_scope,
    requests,
  });
  const first = [turn(0, [1, 2]), turn(9, [1, 2, 3], { think_time: 3 }), turn(20, [1, 4, 3])];
  const second = [turn(0.5, [1, 2]), turn(4, [1, 2, 3, 4])];

  test("merges the sessions by time, and shares no local hash between them", async () => {
    const trace = await readWhole(file(jsonl(session(first), session(second))));
    expect(trace).toMatchObject({ format: "weka", blockTokens: 64, times: [0, 500, 4000, 9000, 20_000] });
    expect(trace.requests.map(({ conversation }) => conversation)).toEqual([0, 1, 1, 0, 0]);
    expect(trace.requests.map(({ thinkMs }) => thinkMs)).toEqual([0, 0, 2500, 3000, 10_000]);
    expect(reusedBlocks(trace.requests)).toEqual([0, 0, 2, 2, 1]);
  });

  test("shares global hashes between sessions", async () => {
    const trace = await readWhole(file(jsonl(session(first, "global"), session(second, "global"))));
    expect(reusedBlocks(trace.requests)).toEqual([0, 2, 2, 3, 1]);
  });

  test("reads a folder with a file for each session", async () => {
    const indented = (requests: unknown[]) => JSON.stringify(session(requests), null, 2);
    const folder = scratchFolder({ "a.json": indented(first), "b.json": indented(second), "README.md": "#" });
    const joined = await readWhole(file(jsonl(session(first), session(second))));
    expect((await readWhole(folder)).requests).toEqual(joined.requests);
  });

  test.each([0, 10])("places a sub-agent whose times count from %d", async (origin) => {
    const subagent = {
      t: 10,
      type: "subagent",
      requests: [turn(origin, [1, 7]), turn(origin + 3, [1, 7, 8])],
    };
    const trace = await readWhole(file(jsonl(session([turn(0, [1, 2]), subagent, turn(30, [1, 2, 3])]))));
    expect(trace.times).toEqual([0, 10_000, 13_000, 30_000]);
    expect(trace.requests.map(({ conversation }) => conversation)).toEqual([0, 1, 1, 0]);
    expect(reusedBlocks(trace.requests)).toEqual([0, 1, 2, 2]);
  });

  test("a parent waits for the sub-agents that had ended, and not for one in the background", async () => {
    const subagent = (t: number, ...times: number[]) => ({
      t,
      type: "subagent",
      requests: times.map((at) => turn(at, [7])),
    });
    const requests = [
      turn(0, [1]),
      subagent(3, 0, 10),
      subagent(4, 0, 60),
      turn(20, [1, 2]),
      turn(70, [1, 2]),
    ];
    const { sessions } = await openTrace(file(jsonl(session(requests))));
    expect(sessions.at(0).turns.map(({ after, thinkMs }) => [after, thinkMs])).toEqual([
      [[], 0],
      [[0], 2000],
      [[0], 3000],
      [[1], 9000],
      [[0, 3], 6000],
      [[2], 59_000],
      [[4, 5], 5000],
    ]);
  });
});

describe("tracelab", () => {
  const event = (event_type: string, second: number) => ({
    event_type,
    timestamp: new Date(Date.UTC(2026, 5, 1, 0, 0, second)).toISOString(),
  });
  const round = (session_id: string, round_index: number, total: number, prefix: number, second: number) => ({
    session_id,
    round_index,
    input_tokens_total: total,
    prefix_tokens: prefix,
    newly_append_tokens: total - prefix,
    output_tokens: 5,
    timing_events: [
      event("tool_result", second - 1),
      event("tool_result", second),
      event("text", second + 2),
    ],
  });

  test("derives blocks from the cached prefixes, and think times from the events", async () => {
    const rows = [
      round("a", 0, 640, 500, 10),
      round("a", 2, 900, 128, 30),
      round("a", 1, 800, 700, 15),
      { ...round("a", 3, 950, 900, 40), output_tokens: 0 },
      round("b", 0, 640, 500, 5),
    ];
    const trace = await readWhole(file(jsonl(...rows)));
    expect(trace).toMatchObject({ format: "tracelab", blockTokens: 64, times: [0, 5000, 10_000, 25_000] });
    expect(trace.requests.map(({ thinkMs }) => thinkMs)).toEqual([0, 0, 3000, 13_000]);
    expect(trace.requests.map(({ hashIds }) => hashIds.length)).toEqual([10, 10, 12, 14]);
    expect(reusedBlocks(trace.requests)).toEqual([0, 0, 10, 2]);
    expect(trace.warnings[0]).toBe("data: 1 row was left out (line 4: its request failed)");
  });
});
