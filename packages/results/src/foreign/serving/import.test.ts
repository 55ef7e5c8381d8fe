// The files are each program's own output against the simulator: 100 ms to the first token, then 10 ms a token.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { compareResults } from "../../compare/compare.js";
import { formatResult } from "../../files.js";
import { parseAnyResult } from "../load.js";

const textOf = (name: string) =>
  readFileSync(new URL(`../../../test/data/${name}.jsonl`, import.meta.url), "utf8");
const rowsOf = (name: string) =>
  textOf(name)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line.replace("Infinity", '"inf"')));
const jsonl = (rows: object[]) => rows.map((row) => JSON.stringify(row)).join("\n");

function read(text: string, at = 0) {
  const document = parseAnyResult(text);
  const { metrics, ...rest } = document.cases[at];
  const values = Object.fromEntries(Object.entries(metrics).map(([name, { value }]) => [name, value]));
  return { ...rest, document, metrics, values, codes: document.warnings.map(({ code }) => code) };
}

test.each([
  ["sglang", "SGLang"],
  ["sglang-details", "SGLang"],
  ["vllm", "vLLM"],
  ["aiperf-0.13", "aiperf"],
])("%s gives the simulator's times, and is a valid result", (name, importedFrom) => {
  const { document, values } = read(textOf(name));
  expect(JSON.parse(formatResult(document))).toMatchObject({ tool: "bench-serving", importedFrom });
  expect(values.ttft_p50_ms).toBeGreaterThan(100);
  expect(values.ttft_p50_ms).toBeLessThan(112);
  expect(values.tpot_p50_ms).toBeCloseTo(10, 0);
});

describe("SGLang", () => {
  const [row] = rowsOf("sglang");

  test("lines of one workload are its repeats, from either client", () => {
    const { document, metrics, params, source, codes } = read(textOf("sglang"));
    expect([document.cases.length, source]).toEqual([1, "simulated"]);
    expect(params).toMatchObject({
      maxConcurrency: 4,
      requestRate: null,
      randomInputLen: 64,
      randomOutputLen: 16,
    });
    expect(metrics.output_tokens_per_s.runs).toEqual(rowsOf("sglang").map((each) => each.output_throughput));
    expect([metrics.failed_requests, codes]).toEqual([
      undefined,
      expect.arrayContaining(["uncounted-failures"]),
    ]);
  });

  test("details show the failures, and an unstreamed run has no token times", () => {
    const { values, params, failures } = read(textOf("sglang-details"), 1);
    expect(values).toMatchObject({ completed: 10, failed_requests: 2 });
    expect([params.stream, values.ttft_p50_ms, values.tpot_p50_ms]).toEqual([false, undefined, undefined]);
    expect(failures?.[0].messages[0]).toContain("simulated failure");
  });

  test("an older release's file, which has only medians, is a streamed run", () => {
    const { document, params, values } = read(textOf("sglang-older"));
    expect(document.cases.map(({ name }) => name)).toEqual(["rate=1", "rate=inf"]);
    expect(params.stream).toBe(true);
    expect(values).toMatchObject({ ttft_p50_ms: 80, itl_p50_ms: 14, e2e_p50_ms: 6900, requests_per_s: 1 });
    expect([values.ttft_mean_ms, values.tpot_p50_ms]).toEqual([undefined, undefined]);
  });

  test("replies without output are failures, whatever SGLang counted", () => {
    const empty = { ...row, mean_ttft_ms: 0, median_ttft_ms: 0, total_output_tokens_retokenized: 0 };
    const { values, complete } = read(jsonl([empty]));
    expect([values.failed_requests, values.output_tokens_per_s, complete]).toEqual([18, undefined, false]);
  });

  test("a copied line is no repeat, and another server's is another case", () => {
    const other = { ...row, server_info: { ...row.server_info, tp_size: 2, api_key: "hunter2" } };
    const { document, metrics } = read(jsonl([row, row, other]));
    expect(document.cases.map(({ name }) => name)).toEqual([
      "concurrency=4 tp_size=1",
      "concurrency=4 tp_size=2",
    ]);
    expect(metrics.ttft_p50_ms.runs).toHaveLength(1);
    expect(JSON.stringify(document)).not.toContain("hunter2");
  });

  test("a slower run of it is a regression", () => {
    const runs = (scale: number) =>
      parseAnyResult(
        jsonl([1, 1.01, 0.99].map((noise) => ({ ...row, median_ttft_ms: 100 * scale * noise }))),
      );
    expect(compareResults(runs(1), runs(1.2)).comparison.cases[0].metrics).toContainEqual(
      expect.objectContaining({ name: "ttft_p50_ms", verdict: "worse", change: expect.closeTo(0.2, 9) }),
    );
  });
});

test("vLLM records no dataset, so runs with other lengths are kept apart", () => {
  const { document, values } = read(textOf("vllm"));
  expect(document.cases.map(({ name }) => name)).toEqual([
    "input=41 output=16 concurrency=4",
    "input=325 output=16 concurrency=4",
    "rate=20",
  ]);
  expect(values).toMatchObject({ completed: 10, failed_requests: 2, output_tokens: 160 });
  expect(document.cases[2].params).toMatchObject({ arrival: "gamma", burstiness: 0.5, maxConcurrency: null });
});

describe("aiperf", () => {
  test("its workload and failures", () => {
    const { params, values, failures } = read(textOf("aiperf-0.13"));
    expect(params).toMatchObject({
      dataset: "random",
      randomInputLen: 64,
      maxConcurrency: 4,
      numPrompts: 20,
    });
    expect(values).toMatchObject({ completed: 19, failed_requests: 1, output_tokens: 19 * 16 });
    expect(failures).toMatchObject([{ cause: "http-5xx", count: 1 }]);
  });

  test("a TPOT that rests on a wrong count of tokens does not pass for one", () => {
    const { values, codes } = read(textOf("aiperf-0.5"));
    expect([values.tpot_p50_ms, values.output_tokens_per_s]).toEqual([undefined, undefined]);
    expect(values.retokenized_tpot_p50_ms).toBeCloseTo(4.407, 2);
    expect(codes).toContain("miscounted-tokens");
  });

  test("the warm-up is not the load, and varied prompts are not `random`", () => {
    expect(read(textOf("aiperf-0.13-unstreamed")).params).toMatchObject({
      dataset: "aiperf-synthetic",
      requestRate: 20,
      durationS: 2,
      stream: false,
    });
  });
});
