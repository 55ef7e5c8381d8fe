// Public bug reports on other serving benchmarks. Times are fed in, so that none is measured.
import { describe, expect, test } from "vitest";
import { event, recordOf, run, simulator } from "../test/harness.js";
import { arrivalTimes } from "./benchmark/arrivals.js";
import { Tally } from "./metrics/tally.js";

const delta = (fields, usage) => event({ choices: [{ delta: fields }], usage });
const done = event("[DONE]");
const textBackends = ["sglang", "openai", "openai-chat"];

function tallied(...records) {
  const tally = new Tally({ ttftMs: 1000, tpotMs: 100 });
  for (const record of records) tally.add(record, {});
  return tally;
}

test("a role-only chunk is not a token", () => {
  const role = delta({ role: "assistant", content: "" }, { completion_tokens: 0 });
  const record = recordOf([
    [5, role],
    [214, delta({ content: "a" })],
    [224, delta({ content: "b" }) + done],
  ]);
  expect(record).toMatchObject({ ttftMs: 214, outputTokens: 2 });
  expect(tallied(record).distributions.itl_ms.toJSON()).toMatchObject({ count: 1, max: 10 });
});

test.each([
  [{ reasoning: "hm" }, delta({ content: "a" }), 2],
  [{ reasoning_content: "hm" }, "", 1],
  [{ reasoning: "hm", reasoning_content: "hm" }, delta({ content: "a" }), 2],
])("reasoning starts the clock: %j", (fields, content, outputTokens) => {
  expect(
    recordOf([
      [100, delta(fields)],
      [2000, content + done],
    ]),
  ).toMatchObject({ ttftMs: 100, outputTokens });
});

describe("several tokens in a chunk", () => {
  const chunks = (counts, running) =>
    counts.map((count, i) => [
      1960 + 40 * i,
      delta({ content: "x" }, running || count === counts.at(-1) ? { completion_tokens: count } : undefined),
    ]);

  test.each([true, false])("are counted as tokens (running usage: %s)", (running) => {
    const record = recordOf([...chunks([1, 5, 9, 13], running), [2080, done]]);
    const tally = tallied(record);
    expect(record).toMatchObject({ outputTokens: 13, tpotMs: 10 });
    expect(tally.distributions.itl_ms.toJSON()).toMatchObject({ count: 12, min: 10, max: 10 });
    expect(tally.figures().values.peak_output_tokens_per_s).toBe(12);
  });

  test("do not speed up TPOT when they come in the first", () => {
    expect(recordOf([...chunks([4, 8, 12], true), [2040, done]]).tpotMs).toBe(10);
  });

  test.each(textBackends)("on %s", async (backend) => {
    const { records, codes } = await run((await simulator({ tokensPerChunk: 4 })).url, {
      backend,
      randomOutputLen: 13,
    });
    expect(records[0].eventTokens).toEqual([1, 4, 4, 4]);
    expect(codes).toContain("bundled-tokens");
  });
});

test("keep-alive comments are skipped", () => {
  const record = recordOf([
    [10, ":\n\n"],
    [20, ": keep-alive\n\n"],
    [300, delta({ content: "a" }) + done],
  ]);
  expect(record).toMatchObject({ ttftMs: 300, outputTokens: 1 });
});

describe("the output length is the server's, not the one asked for", () => {
  test.each([{ choices: [] }, { choices: [{ text: "", finish_reason: "stop" }] }])(
    "with usage in %j",
    (last) => {
      const tokens = Array.from({ length: 24 }, (_, i) => [100 + 5 * i, event({ choices: [{ text: "a" }] })]);
      const record = recordOf([
        ...tokens,
        [400, event({ ...last, usage: { completion_tokens: 24 } }) + done],
      ]);
      expect(record).toMatchObject({ outputTokens: 24, tpotMs: 5, e2eMs: 215, counted: true });
    },
  );

  test.each(textBackends)("on %s", async (backend) => {
    const faults = [
      { kind: "early-stop", afterTokens: 24 },
      { kind: "usage-last", shape: "empty-text" },
    ];
    const { values, codes } = await run((await simulator({ faults })).url, { backend, randomOutputLen: 512 });
    expect([values.output_tokens, codes.includes("short-outputs")]).toEqual([240, true]);
  });
});

test.each([1, 0.3, Infinity])("send times are fixed in advance, and hold the rate (shape %d)", (shape) => {
  const times = [...arrivalTimes({ ratePerS: 200, shape, seed: 1, count: 10_000 })];
  const gaps = times.slice(1).map((time, i) => time - times[i]);
  const variance = gaps.reduce((sum, gap) => sum + (gap / 5 - 1) ** 2, 0) / gaps.length;
  expect([times.length, times[0]]).toEqual([10_000, 0]);
  expect(times.at(-1)).toBeCloseTo(49_995, 5);
  expect(Math.abs(variance - 1 / shape)).toBeLessThanOrEqual(0.1 / shape + 1e-9);
});
