import { join } from "node:path";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../test/scratch.js";
import { bareServer, oneToken, run, simulator } from "./harness.js";

test("a server that hangs up after each reply, unannounced, loses no request and sees none twice", async () => {
  let seen = 0;
  const { url } = await bareServer("/v1/completions", (_, response, { socket }) => {
    seen++;
    response.end(oneToken, () => socket.end());
  });
  expect([(await run(url, { numPrompts: 50 })).values.completed, seen]).toEqual([50, 51]);
});

test.each([1, 3])(
  "a rate for a duration sends its count, each once and none early, on %d threads",
  async (workers) => {
    const options = {
      numPrompts: undefined,
      maxConcurrency: undefined,
      requestRate: 200,
      arrival: "constant",
      durationMs: 500,
      workers,
    };
    const { records } = await run((await simulator()).url, options);
    expect(records.map(({ index }) => index).sort((a, b) => a - b)).toEqual([...Array(100).keys()]);
    expect(records.filter(({ index, sentAtMs }) => sentAtMs < 5 * index - 1e-3)).toEqual([]);
  },
);

test("a closed loop with a duration ends, and finishes what it sent", async () => {
  const server = await simulator();
  const { values, document } = await run(server.url, { numPrompts: undefined, durationMs: 600 });
  expect([document.cases[0].complete, values.completed]).toEqual([true, server.stats().requests - 1]);
});

test("a conversation carries its history, which the cache then holds", async () => {
  const options = { datasetName: "multi-turn", numTurns: 3, numPrompts: 1, backend: "openai-chat" };
  const { records } = await run((await simulator()).url, options);
  const growth = records.slice(1).map(({ inputTokens }, i) => inputTokens - records[i].inputTokens);
  expect(growth.map((tokens) => tokens >= 12 + 35)).toEqual([true, true]);
  expect(records[2].cachedTokens).toBeGreaterThan(records[0].inputTokens);
});

test("a trace is replayed at its times, and its shared blocks hit the cache", async () => {
  const rows = [0, 400].map((timestamp, i) =>
    JSON.stringify({ timestamp, input_length: 1024, output_length: 2, hash_ids: [1, 2 + i] }),
  );
  const datasetPath = join(scratchFolder({ "t.jsonl": rows.join("\n") }), "t.jsonl");
  const { records } = await run((await simulator()).url, {
    datasetPath,
    numPrompts: undefined,
    maxConcurrency: 1,
  });
  expect(records.map(({ inputTokens, cachedTokens = 0 }) => [inputTokens, cachedTokens])).toEqual([
    [1024, 0],
    [1024, 512],
  ]);
  expect(records[1].sentAtMs).toBeGreaterThanOrEqual(400);
});
