import { normalAt, streamKey } from "@llmkit/core";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf } from "../../../../test/documents.js";
import { compareResults, gateOutcome } from "../index.js";

/** Three repeats. `input` and `output` are tokens a request. */
function run({
  requests = 40,
  failed = 0,
  input = 100,
  output = 80,
  ttft = 100,
  params = {},
  settings = {},
  warning = "",
}) {
  const thrice = (value) => [value, value, value];
  const metrics = {
    ttft_p50_ms: [ttft, 1.001 * ttft, 0.999 * ttft],
    completed: thrice(requests),
    failed_requests: thrice(failed),
    input_tokens: thrice(input * requests),
    output_tokens: thrice(output * requests),
  };
  const fields = { params: { ignoreEos: true, ...params }, settings: { seed: 42, ...settings } };
  const warnings = warning ? [{ code: warning, message: "the server refuses ignore_eos", case: "only" }] : [];
  return documentOf(caseWith(metrics, fields), { warnings });
}

function findings(base, next, options?) {
  const { comparison } = compareResults(base, next, options);
  return [gateOutcome(comparison), ...(comparison.cases[0].workDifferences ?? []).map(({ kind }) => kind)];
}

const free = { params: { ignoreEos: false } };
const file = (datasetFingerprint) => ({ settings: { datasetFingerprint } });

describe("different work", () => {
  test.each([
    ["replies cut to an eighth", {}, { output: 10 }, ["failed", "truncated"]],
    ["replies cut by a twentieth", {}, { output: 76 }, ["failed", "truncated"]],
    ["free replies cut to an eighth", free, { ...free, output: 10 }, ["failed", "truncated"]],
    ["free replies cut by a quarter in every repeat", free, { ...free, output: 60 }, ["failed", "truncated"]],
    [
      "more and shorter replies in a fixed time",
      {},
      { requests: 55, output: 60, warning: "short-outputs" },
      ["failed", "truncated"],
    ],
    ["longer replies", {}, { output: 160 }, ["unchecked", "output-tokens"]],
    [
      "another seed's shorter replies",
      {},
      { output: 70, settings: { seed: 1 } },
      ["unchecked", "output-tokens"],
    ],
    [
      "another seed's longer prompts",
      {},
      { input: 110, settings: { seed: 1 } },
      ["unchecked", "input-tokens"],
    ],
    ["shorter prompts", {}, { input: 50 }, ["unchecked", "input-tokens"]],
    ["another file of the same name", file("aa"), file("bb"), ["unchecked", "dataset"]],
    ["a base that failed often", { requests: 20, failed: 20 }, {}, ["unchecked", "failures"]],
    ["a new side that fails often", {}, { requests: 30, failed: 10 }, ["failed", "failures"]],
  ])("%s", (_, base, next, expected) => {
    const sides = [run(base), run({ ttft: 12, ...next })];
    expect(findings(...sides)).toEqual(expected);
    const [row] = compareResults(...sides).comparison.cases[0].metrics;
    expect([row.verdict, row.change, row.low]).toEqual(["cannot-tell", undefined, undefined]);
  });

  test("shorter replies that were asked for are no truncation", () => {
    const sides = [80, 10].map((output) => run({ output, params: { output } }));
    expect(findings(...sides, { ignoreParams: ["output"] })).toEqual(["unchecked", "output-tokens"]);
  });

  test("shorter replies to a file without a fingerprint are truncation only if the server stopped short", () => {
    const params = { datasetFile: "prompts.jsonl" };
    const older = run({ params });
    const newer = { params, output: 40, ...file("aa") };
    expect(findings(older, run(newer))).toEqual(["unchecked", "output-tokens"]);
    expect(findings(older, run({ ...newer, warning: "short-outputs" }))).toEqual(["failed", "truncated"]);
  });

  test("runs on different files are not pooled within a side", () => {
    const side = () => [run(file("aa")), run({ ...file("bb"), ttft: 101 })];
    expect(findings(side(), side())).toEqual(["unchecked", "dataset"]);
  });
});

test("a route that fails only on the new side fails the gate, though another route was measured", () => {
  const rerouted = { settings: { backend: "openai-chat" }, warning: "route-refused" };
  expect(findings(run({ settings: { backend: "openai" } }), run(rerouted))).toEqual(["failed"]);
  expect(findings(run(rerouted), run(rerouted))).toEqual(["passed"]);
});

describe("the same work", () => {
  test.each([
    ["an older result without a fingerprint", {}, file("aa")],
    ["a template of a few more tokens", {}, { input: 103 }],
    ["one token less", {}, { output: 79 }],
    ["another seed that drew like lengths", {}, { input: 104, output: 77, settings: { seed: 1 } }],
    [
      "servers that both end replies early",
      { warning: "short-outputs" },
      { output: 75, warning: "short-outputs" },
    ],
    [
      "servers that refuse ignore_eos",
      { warning: "field-refused" },
      { output: 75, warning: "field-refused" },
    ],
  ])("%s", (_, base, next) => {
    expect(findings(run(base), run(next))).toEqual(["passed"]);
  });

  test("a fingerprint that only the newer result has is no difference of settings", () => {
    expect(compareResults(run({}), run(file("aa"))).comparison.cases[0].settings).toEqual([]);
  });

  test("a slower server that completes fewer requests in a fixed time is judged by its speed", () => {
    const slower = run({ requests: 5, input: 140, output: 50, ttft: 300 });
    expect(findings(run({ requests: 15 }), slower)).toEqual(["failed"]);
  });

  test("sides with several seeds each may draw other lengths", () => {
    const side = (seeds, output) =>
      seeds.map((seed) => run({ output, ttft: 100 + seed / 10, settings: { seed } }));
    expect(findings(side([1, 2, 3], 80), side([4, 5, 6], 74))).toEqual(["passed"]);
  });

  test("each pair may read a file of its own", () => {
    const side = () => ["a", "b", "c", "d"].map((name) => run(file(name)));
    expect(findings(side(), side(), { paired: true })).toEqual(["passed"]);
  });

  test("the natural lengths of equal servers' replies are never taken for truncation", () => {
    let draws = 0;
    const natural = () => {
      const document = run({ ...free, requests: 16 });
      const replies = () =>
        Array.from({ length: 16 }, () => 80 * Math.exp(0.8 * normalAt(streamKey(1), draws++)));
      document.cases[0].metrics.output_tokens.runs = [0, 1, 2].map(() =>
        replies().reduce((sum, each) => sum + each),
      );
      return document;
    };
    const outcomes = Array.from({ length: 300 }, () => findings(natural(), natural())[0]);
    expect(outcomes).not.toContain("failed");
    expect(outcomes.filter((outcome) => outcome === "passed").length).toBeGreaterThan(0.95 * outcomes.length);
  });
});
