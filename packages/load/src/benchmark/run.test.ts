import { readMetricsPage } from "@llmkit/engines";
import { describe, expect, test } from "vitest";
import { bareServer, oneToken, run, simulator, steadyPace } from "../../test/harness.js";
import { valuesOf } from "../account/sampler.js";
import { formatSglangTable, planServingBenchmark, toSglangRow } from "../index.js";
import { bracketRate } from "./search.js";

test.each(
  ["sglang", "openai", "openai-chat"].flatMap((backend) => [
    [backend, true],
    [backend, false],
  ]),
)("%s (stream: %s) gives exact counts, labelled simulated", async (backend, stream) => {
  const server = await simulator(steadyPace);
  const { values, document } = await run(server.url, {
    backend,
    stream,
    warmupRequests: 3,
    maxConcurrency: 5,
  });
  expect(values).toMatchObject({ completed: 10, failed_requests: 0, input_tokens: 400, output_tokens: 120 });
  expect(values.output_tokens_per_s).toBeCloseTo(120 / values.duration_s);
  expect(["ttft_p50_ms" in values, "tpot_p50_ms" in values, "e2e_p50_ms" in values]).toEqual([
    stream,
    stream,
    true,
  ]);
  expect([document.cases[0].source, server.stats().requests]).toEqual(["simulated", 13]);
});

test("a bare chat server needs only its URL; what it refuses is dropped, and what it omits is said", async () => {
  const bodies = [];
  const { url } = await bareServer("/proxy/v1/chat/completions", (body, response, request) => {
    const unknown = ["ignore_eos", "max_tokens"].find((name) => name in body);
    if (unknown)
      return response.writeHead(400).end(`{"error":{"message":"Unrecognized argument: ${unknown}"}}`);
    bodies.push({ ...body, team: request.headers["x-team"] });
    response.end(oneToken);
  });
  const extraRequestBody = { top_p: 0.5, stream_options: { mine: 1 } };
  const { values, codes, document } = await run(`${url}/proxy/v1/`, {
    extraRequestBody,
    headers: { "X-Team": "a" },
  });
  expect(values).toMatchObject({ completed: 10, output_tokens: 10 });
  expect(codes).toEqual(expect.arrayContaining(["field-refused", "uncounted-tokens"]));
  expect(document.cases[0]).toMatchObject({
    source: "measured",
    params: { ignoreEos: false },
    settings: { backend: "openai-chat" },
  });
  expect(bodies.at(-1)).toMatchObject({
    max_completion_tokens: 12,
    top_p: 0.5,
    stream_options: { include_usage: true, mine: 1 },
    team: "a",
  });
});

test("a sweep saves after each case, and one seed gives each the same lengths", async () => {
  const saved = [];
  const onCase = ({ cases }) => saved.push(cases.length);
  const { document } = await run((await simulator()).url, {
    maxConcurrency: [1, 4],
    requestRate: [500, Infinity],
    randomRangeRatio: 0.2,
    onCase,
  });
  expect(saved).toEqual([1, 2, 3, 4]);
  expect(document.cases.map(({ name }) => name)).toEqual([
    "concurrency=1 rate=500",
    "concurrency=1",
    "concurrency=4 rate=500",
    "concurrency=4",
  ]);
  expect(new Set(document.cases.map(({ metrics }) => metrics.input_tokens.value)).size).toBe(1);
});

test("the server's metrics are sampled before and after", async () => {
  const { samples } = (await run((await simulator()).url)).document.cases[0].repeats[0];
  expect(samples.at(-1).values["sglang:generation_tokens_total"]).toBe(120 + 8);
  const text =
    '# HELP x\na:n{r="0"} 2\na:n{r="1} "} 3 17\na:usage{r="0"} 0.2\na:usage{r="1"} 0.4\nb NaN\nc_bucket{le="1"} 4\n';
  expect(valuesOf(readMetricsPage(text))).toEqual({ "a:n": 5, "a:usage": expect.closeTo(0.3) });
});

test("SGLang's row and table hold the same figures", async () => {
  const { document, values, records } = await run((await simulator(steadyPace)).url, { keepText: true });
  const row = toSglangRow(document, document.cases[0], { records });
  expect(row).toMatchObject({
    request_rate: null,
    completed: 10,
    total_output_tokens_retokenized: 120,
    median_ttft_ms: values.ttft_p50_ms,
  });
  expect(row.itls.map((gaps) => gaps.length)).toEqual(
    records.toSorted((a, b) => a.index - b.index).map(({ buffered }) => (buffered ? 0 : 11)),
  );
  const mean = row.ttfts.reduce((a, b) => a + b) / 10;
  expect(1000 * Math.sqrt(row.ttfts.reduce((sum, s) => sum + (s - mean) ** 2, 0) / 10)).toBeCloseTo(
    row.std_ttft_ms,
    6,
  );
  expect(formatSglangTable(row)).toEqual(
    expect.arrayContaining([
      "============ Serving Benchmark Result ============",
      "Total input tokens:                      400       ",
      "-----Time per Output Token (excl. 1st token)------",
    ]),
  );
});

describe("the search", () => {
  test.each([0.3, 1, 7.7, 900])("brackets a capacity of %d within 5%", async (capacity) => {
    const { met, missed, trials } = await bracketRate(1, async (rate) =>
      rate <= capacity ? "met" : "missed",
    );
    expect([met <= capacity, missed > capacity, missed / met <= 1.05, trials <= 16]).toEqual([
      true,
      true,
      true,
      true,
    ]);
  });

  test("gives no rate when the limits fail on an idle server", async () => {
    const options = {
      searchRate: true,
      requestRate: 1000,
      ttftMs: 0.01,
      numPrompts: 2,
      maxConcurrency: undefined,
    };
    const { document, codes } = await run((await simulator()).url, options);
    expect(Object.keys(document.cases.at(-1).metrics)).toEqual(["lowest_failing_rate", "trials"]);
    expect([document.cases.length, codes.includes("limits-unmet")]).toEqual([6, true]);
  });
});

test.each([
  [{ maxConcurrency: 0 }, "maxConcurrency"],
  [{ requestRate: [1, NaN] }, "requestRate"],
  [{ extraRequestBody: { n: 2 } }, "extraRequestBody"],
  [{ durationMs: 1000 }, "durationMs"],
  [{ requestRate: [] }, "requestRate"],
  [{ baseUrl: "ftp://a" }, "baseUrl"],
  [{ baseUrl: "a:1/generate", backend: "vllm" }, "backend"],
  [{ headers: { a: "b\r\nc: d" } }, "headers"],
  [{ arrival: "constant", burstiness: 2 }, "burstiness"],
  [{ searchRate: true, maxConcurrency: [1, 2] }, "maxConcurrency"],
  [{ randomInputLen: [8, 0] }, "randomInputLen"],
])("%j is refused", (options, option) => {
  expect(() => planServingBenchmark(options)).toThrow(
    expect.objectContaining({ code: "invalid-option", option }),
  );
});
