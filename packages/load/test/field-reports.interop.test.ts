// Public bug reports on other serving benchmarks. These need whole runs against a server.
import { describe, expect, test } from "vitest";
import { bareServer, oneToken, run, simulator, steadyPace } from "./harness.js";

const textBackends = ["sglang", "openai", "openai-chat"];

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
