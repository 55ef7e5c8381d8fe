// Public bug reports on other serving benchmarks. Times are fed in, so that none is measured.
import { describe, expect, test } from "vitest";
import { bareServer, event, oneToken, recordOf, run, simulator, steadyPace } from "../test/harness.js";
import { arrivalTimes } from "./benchmark/arrivals.js";
import { ClientHealth } from "./metrics/client-health.js";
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

describe.each(textBackends)("a failed stream under HTTP 200 is a failure on %s", (backend) => {
  test.each([
    [{ kind: "error-event", afterTokens: 0, message: "queue is full" }, "error-event", "queue is full"],
    [{ kind: "error-event", afterTokens: 2, message: "queue is full" }, "error-event", "queue is full"],
    [{ kind: "no-tokens" }, "no-tokens", "no token"],
  ])("%j", async (fault, cause, words) => {
    const { values, document } = await run(
      (await simulator({ ...steadyPace, faults: [{ ...fault, skip: 1, every: 2 }] })).url,
      { backend },
    );
    expect(values).toMatchObject({ completed: 5, failed_requests: 5, output_tokens: 60, input_tokens: 200 });
    expect(document.cases[0].failures).toEqual([
      { cause, count: 5, messages: [expect.stringContaining(words)] },
    ]);
    expect(document.cases[0].repeats[0].distributions.itl_ms.count).toBe(
      11 * (5 - (values.buffered_requests ?? 0)),
    );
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

test("events that the network splits read the same", async () => {
  const whole = await run((await simulator({ faults: [{ kind: "split-events", atByte: 1e6 }] })).url, {
    keepText: true,
    nonce: "a",
    maxConcurrency: 1,
    numPrompts: 2,
  });
  const split = await run(
    (await simulator({ faults: [{ kind: "split-events", pieceBytes: 7, gapMs: 0 }] })).url,
    { keepText: true, nonce: "a", maxConcurrency: 1, numPrompts: 2 },
  );
  const seen = ({ records }) => records.map(({ text, outputTokens }) => [text, outputTokens]);
  expect(seen(split)).toEqual(seen(whole));
  expect(split.records[0].text).toMatch(/[^\p{ASCII}\ufffd]/u);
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

test.each(textBackends)(
  "a prompt that fills the context is not refused for drift, on %s",
  async (backend) => {
    const { url } = await simulator({
      contextLength: 4096,
      faults: [{ kind: "prompt-drift", extraTokens: 106 }],
    });
    const { values } = await run(url, { backend, randomInputLen: 4000, randomOutputLen: 96, numPrompts: 2 });
    expect(values).toMatchObject({ failed_requests: 0, input_tokens: 8000 });
  },
);

test.each([1, 3])("peak concurrency never passes a cap of %d", async (maxConcurrency) => {
  const server = await simulator();
  const { values } = await run(server.url, { maxConcurrency, numPrompts: 60, workers: 2 });
  expect([values.completed, values.peak_concurrency]).toEqual([60, maxConcurrency]);
  expect(server.stats().peakActive).toBeLessThanOrEqual(maxConcurrency);
});

test.each([1, 0.3, Infinity])("send times are fixed in advance, and hold the rate (shape %d)", (shape) => {
  const times = [...arrivalTimes({ ratePerS: 200, shape, seed: 1, count: 10_000 })];
  const gaps = times.slice(1).map((time, i) => time - times[i]);
  const variance = gaps.reduce((sum, gap) => sum + (gap / 5 - 1) ** 2, 0) / gaps.length;
  expect([times.length, times[0]]).toEqual([10_000, 0]);
  expect(times.at(-1)).toBeCloseTo(49_995, 5);
  expect(Math.abs(variance - 1 / shape)).toBeLessThanOrEqual(0.1 / shape + 1e-9);
});

test("no connection pool caps the concurrency", async () => {
  const held = [];
  // Answers the probe, then nothing until it holds all 200.
  const { url } = await bareServer("/v1/chat/completions", (body, response) => {
    if (body.max_tokens !== 12) response.end(oneToken);
    else if (held.push(response) === 200) for (const each of held) each.end(oneToken);
  });
  const { values } = await run(url, { maxConcurrency: 200, numPrompts: 200, timeoutMs: 20_000 });
  expect(values).toMatchObject({ completed: 200, peak_concurrency: 200 });
});

describe("the client as the bottleneck", () => {
  test("work on the main thread does not hold back the load", async () => {
    const blocked = new Int32Array(new SharedArrayBuffer(4));
    let released;
    const onProgress = ({ done }) => {
      if (!done || released) return;
      Atomics.wait(blocked, 0, 0, 1500);
      released = Number(process.hrtime.bigint()) / 1e6;
    };
    const { spawnSimulator } = await import("@llmkit/simulator");
    const server = await spawnSimulator({ ttftMs: 30, tpotMs: 1 });
    const { records } = await run(server.url, { numPrompts: 60, onProgress }).finally(server.close);
    const sentMeanwhile = records.filter(
      ({ sentAtMonotonicMs: at }) => at < released && at > released - 1400,
    );
    expect(sentMeanwhile.length).toBeGreaterThan(0);
  });

  test.each([
    [{}, []],
    [{ busyMs: 900 }, [/busy 90%/]],
    [{ lagsMs: Array(50).fill(4) }, [/lagged 4.0 ms/]],
    [{ lateMs: 30 }, [/15 of 15 sends/]],
  ])("is named: %j", ({ lateMs = 1, ...load }, symptoms) => {
    const health = new ClientHealth(5);
    health.addReport({ busyMs: 300, elapsedMs: 1000, lagsMs: Array(50).fill(0.5), ...load });
    for (let job = 0; job < 20; job++) health.addOutcome({ job, lateMs });
    expect(health.symptoms).toEqual(symptoms.map((pattern) => expect.stringMatching(pattern)));
  });
});

test("a rerun of one seed does not measure the prefix cache, unless asked to", async () => {
  const { url } = await simulator();
  const rerun = (options) => run(url, { randomInputLen: 320, ...options });
  const first = await rerun({ repeat: 2 });
  expect([first.document.cases[0].metrics.cached_tokens.runs, (await rerun()).values.cached_share]).toEqual([
    [0, 0],
    0,
  ]);

  const { nonce } = first.document.cases[0].settings;
  const replayed = await rerun({ nonce });
  expect(replayed.values.cached_share).toBeGreaterThan(0.9);
  expect(replayed.codes).toContain("cache-hits");
  expect((await rerun({ nonce, flushCache: true })).values.cached_share).toBe(0);
  expect((await rerun({ nonce: false, repeat: 2 })).document.cases[0].metrics.cached_share.runs).toEqual([
    0,
    319 / 320,
  ]);
});

test("an empty /server_info costs no result", async () => {
  const { values, document } = await run((await simulator({ faults: [{ kind: "empty-server-info" }] })).url);
  expect([values.completed, document.environment.server.info, document.error]).toEqual([10, null, undefined]);
});
