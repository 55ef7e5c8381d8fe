// What a report says of a sweep of an LLM server's load: its limits, its tails, and every one of its curves.
import { Histogram } from "@llmkit/stats";
import { describe, expect, test } from "vitest";
import { caseWith, documentOf } from "../../../test/documents.js";
import { markdownOf, plotsOf } from "../test/render.js";

/** A step whose throughput rises with its concurrency, under limits of 500 ms and 40 ms. */
function step(concurrency: number, figures = {}, fields = {}) {
  const runs = {
    output_tokens_per_s: [100 * concurrency],
    goodput_per_s: [concurrency],
    goodput_share: [1],
    ttft_p50_ms: [100],
    ttft_p99_ms: [200],
    tpot_p50_ms: [10],
    tpot_p99_ms: [20],
    ...figures,
  };
  return caseWith(runs, {
    name: `concurrency=${concurrency}`,
    params: { maxConcurrency: concurrency },
    settings: { limits: { ttftMs: 500, tpotMs: 40 } },
    ...fields,
  });
}

describe("a sweep's answer", () => {
  test.each([
    ["its TTFT's tail", { ttft_p99_ms: [501] }, "misses TTFT"],
    ["its TPOT's tail", { tpot_p99_ms: [41] }, "misses TPOT"],
    ["one repeat", { ttft_p99_ms: [100, 100, 600] }, "misses TTFT"],
    ["waits for a free slot", { goodput_share: [0.9] }, "misses goodput"],
  ])("is not the fastest case if that misses the limits by %s", async (_, figures, status) => {
    const text = await markdownOf(documentOf([step(1), step(2, { ttft_p99_ms: [500] }), step(4, figures)]));
    expect(text).toContain("### Within the limits, output throughput is highest at concurrency=2");
    expect(text).toContain("2 of 3 cases meet the limits.");
    expect(text).toContain("- TTFT p99: **500** ms");
    expect(text).toContain("- Goodput: **2** 1/s (100% within the limits)");
    expect(text).toContain(`- Without limits: concurrency=4 has 400 1/s, but ${status}.`);
    expect(text).toContain(
      "| concurrency=2 | best within limits | 200 | 2 | 100 | 500 | 10 | 20 | 100% | 1 |",
    );
    expect(text).toContain(`| concurrency=4 | ${status} |`);
  });

  test("is not a case whose queue grew", async () => {
    const warnings = [{ code: "queue-growing", severity: "note", message: "m", case: "concurrency=2" }];
    expect(await markdownOf(documentOf([step(1), step(2)], { warnings }))).toContain(
      "highest at concurrency=1",
    );
  });

  test("is not a case whose token times are unknown", async () => {
    const buffered = step(4);
    delete buffered.metrics.goodput_share;
    const text = await markdownOf(documentOf([step(1), step(2), buffered]));
    expect(text).toContain("highest at concurrency=2");
    expect(text).toContain("| concurrency=4 | complete |");
  });

  test("says so if no case meets the limits, and shows the nearest", async () => {
    const slow = (concurrency, share) => step(concurrency, { ttft_p99_ms: [900], goodput_share: [share] });
    const document = documentOf([slow(1, 0.8), slow(2, 0.3)]);
    const text = await markdownOf(document);
    expect(text).toContain("### No case meets the limits");
    expect(text).toContain("- Goodput: **1** 1/s (80% within the limits)");
    expect(text).not.toContain("best within limits");
  });

  test("of a search is the highest rate that held, by the search's own verdicts", async () => {
    const trial = (requestRate, throughput, limitsMet) =>
      step(
        throughput,
        { ttft_p99_ms: [900] },
        {
          name: `rate=${requestRate}`,
          params: { requestRate },
          settings: { limits: { ttftMs: 500, tpotMs: 40 }, limitsMet },
        },
      );
    const answer = caseWith({ max_request_rate: [2] }, { params: { search: {} } });
    const text = await markdownOf(
      documentOf([trial(1, 9, true), trial(2, 3, true), trial(4, 5, false), answer]),
    );
    expect(text.match(/^\| rate=\d \| [a-zA-Z ]+/gm)).toEqual([
      "| rate=1 | within limits ",
      "| rate=2 | best within limits ",
      "| rate=4 | misses TTFT ",
    ]);
    expect(text).toContain("- Output throughput: **300**");
  });
});

test("a tail says when it has too few samples", async () => {
  const withSamples = (concurrency, count) => {
    const each = step(concurrency);
    Object.assign(each.metrics.ttft_p99_ms, { distribution: "ttft_ms", percentile: 99 });
    each.repeats[0].distributions = { ttft_ms: histogramOf(count) };
    return each;
  };
  const text = await markdownOf(documentOf([withSamples(1, 100), withSamples(2, 99)]));
  expect(text).toContain("- TTFT p99: **200** ms (only 99 samples)");
  expect(text).not.toContain("only 100");
});

test("the charts of a sweep have its tails under their limits, and its goodput", async () => {
  const plots = await plotsOf(documentOf([step(1), step(2), step(4, { ttft_p99_ms: [700] })]));
  const plotOf = (title) => plots.find((plot) => plot.title === title);
  expect(plotOf("TTFT p99 by concurrency").limit).toEqual({ y: 500, label: "limit 500 ms" });
  expect(plotOf("TTFT p99 by concurrency").series[0].lines[0]).toMatchObject([
    { x: 1, y: 200, isRinged: false },
    { x: 2, y: 200, isRinged: true },
    { x: 4, y: 700, isRinged: false },
  ]);
  expect(plotOf("TPOT p99 by concurrency").limit.y).toBe(40);
  expect(plotOf("TTFT p50 by concurrency").limit).toBeUndefined();
  expect(plotOf("Goodput by concurrency").series[0].lines[0].map(({ y }) => y)).toEqual([1, 2, 4]);
});

test.each([12, 17, 64])("a sweep of %i steps has a latency curve and a timeline for each", async (count) => {
  const cases = Array.from({ length: count }, (_, at) => step(at + 1));
  for (const { repeats } of cases) {
    const perSecond = { output_tokens: [5, 6, 7] };
    Object.assign(repeats[0], { durationS: 3, perSecond, distributions: { ttft_ms: histogramOf(20) } });
  }
  const plots = await plotsOf(documentOf(cases));
  for (const title of ["TTFT", "Output tokens a second"]) {
    const drawn = plots.filter((plot) => plot.title === title).flatMap(({ series }) => series);
    expect(drawn.map(({ name }) => name)).toEqual(cases.map(({ name }) => name));
  }
});

test("a storage benchmark shows each direction's median and tail, against that direction's rate", async () => {
  const cases = [4096, 8192].map((pageBytes) => {
    const latencies = ["read", "write"].flatMap((side) => [
      `${side}_latency_p50_ms`,
      `${side}_latency_p99_ms`,
    ]);
    const runs = Object.fromEntries(
      ["read_gib_per_s", "write_gib_per_s", ...latencies].map((name) => [name, [1]]),
    );
    const each = caseWith(runs, { params: { pageBytes } });
    for (const name of latencies) each.metrics[name].primary = false;
    return each;
  });
  const plots = await plotsOf(documentOf(cases));
  expect(plots.filter(({ x }) => x.label.startsWith("Read")).map(({ title }) => title)).toEqual([
    "Read latency p50, by page size",
    "Read latency p99, by page size",
  ]);
});

function histogramOf(count: number) {
  const histogram = new Histogram();
  for (let sample = 1; sample <= count; sample++) histogram.record(sample);
  return histogram.toJSON();
}
