import { percentile } from "@llmkit/stats";
import { describe, expect, test } from "vitest";
import { buildCase, type Measurement } from "../build-case.js";
import { rateMetric, ratioMetric, timeMetric, totalMetric } from "../definitions.js";
import { Distribution } from "../distribution.js";
import type { MetricDefinition, ResultDocument } from "../document.js";
import { formatResult } from "../files.js";
import { mergeResults } from "./merge.js";

const START = Date.parse("2026-01-01T00:00:00Z");
const metrics: Record<string, MetricDefinition> = {
  completed: totalMetric("requests"),
  failed_requests: totalMetric("requests"),
  tokens: totalMetric("tokens"),
  dropped: { ...totalMetric("requests"), sparse: true },
  rate: { ...rateMetric("requests/s", "requests"), primary: true },
  p50: { ...timeMetric("latency", 50), primary: true },
  p99: timeMetric("latency", 99),
  share: ratioMetric("share"),
  imbalance: { unit: "ratio", overRepeats: "median", overRanks: "none" },
};

interface Plan extends Partial<Measurement> {
  /** Requests in each second. */
  seconds?: number[];
  latencies?: number[];
  lateS?: number;
  aheadS?: number;
}

const around = (ms: number, count = 200): number[] =>
  Array.from({ length: count }, (_, at) => ms * (0.9 + (0.2 * at) / count));

/** A rank for each plan, or for each list of plans, which are then its repeats. */
function run(...plans: (Plan | Plan[])[]): ResultDocument[] {
  return plans.map((given, rank) => {
    const clockOffsetMs = 1000 * ([given].flat()[0].aheadS ?? 0);
    const measurements = [given]
      .flat()
      .map(({ seconds = [10, 10], latencies = around(5), lateS = 0, ...rest }) => {
        const latency_ms = new Distribution();
        for (const ms of latencies) latency_ms.record(ms);
        const completed = seconds.reduce((a, b) => a + b);
        const durationS = rest.durationS ?? seconds.length;
        return {
          startedAt: new Date(START + 1000 * lateS + clockOffsetMs),
          durationS,
          complete: true,
          perSecond: { requests: seconds },
          distributions: { latency_ms },
          ...rest,
          values: {
            completed,
            failed_requests: 0,
            rate: completed ? completed / durationS : undefined,
            ...rest.values,
          },
        };
      });
    const built = buildCase({
      name: "a",
      source: "measured",
      params: {},
      settings: {},
      metrics,
      measurements,
    });
    return {
      format: "llmkit-result/1",
      tool: "t",
      runId: "r",
      rank,
      worldSize: plans.length,
      startedAt: new Date(START).toISOString(),
      environment: { cpu: "x" },
      cases: [built.case],
      warnings: [],
      launch: { launcher: "mpi", host: `node${rank}`, clockOffsetMs, clockErrorMs: 1 },
    };
  });
}

async function merged(documents: ResultDocument[]) {
  const document: ResultDocument = JSON.parse(formatResult(await mergeResults(documents)));
  const values = Object.fromEntries(
    Object.entries(document.cases[0].metrics).map(([key, { value }]) => [key, value]),
  );
  const warnings = Object.fromEntries(document.warnings.map(({ code, message }) => [code, message]));
  return { document, values, warnings };
}

describe("values", () => {
  test("the result is one process's, with the ranks listed in order", async () => {
    const { document, warnings } = await merged(run({}, {}, {}).reverse());
    expect(document).toMatchObject({
      rank: 0,
      worldSize: 1,
      runId: "r",
      merge: { worldSize: 3, missingRanks: [] },
    });
    expect(document.cases[0].tables?.ranks.map(({ host }) => host)).toEqual(["node0", "node1", "node2"]);
    expect(document.cases[0].repeats[0].perSecond.requests).toEqual([30, 30]);
    expect([warnings, document.error, document.cases[0].complete]).toEqual([{}, undefined, true]);
  });

  test("percentiles are those of all samples", async () => {
    const samples = [around(1, 900), around(100, 50), around(10, 50)];
    const { values } = await merged(run(...samples.map((latencies) => ({ latencies }))));
    for (const p of [50, 99])
      expect(Math.abs(values[`p${p}`] / percentile(samples.flat(), p) - 1)).toBeLessThan(0.001);
  });

  test("a rate counts only the time when all ran", async () => {
    // Each gets half of a server of 100 a second, and all of it while alone. Their own rates add up to 142.
    const { values } = await merged(
      run({ seconds: [100, 50, 50] }, { seconds: [50, 50, 100, 100], lateS: 1 }),
    );
    expect(values.rate).toBe(100);
  });

  test("a part of a second counts as the part that it is", async () => {
    const { values } = await merged(
      run({ seconds: [10, 5], durationS: 1.5 }, { seconds: [20, 15], durationS: 1.75 }),
    );
    expect(values.rate).toBeCloseTo(30, 9);
  });

  test("spans and finer steps place the work", async () => {
    const plan = (toS: number, amounts: number[]): Plan => ({
      spans: { requests: [1, toS] },
      forMerge: { steps: { requests: { startS: 1, stepS: 0.1, amounts } }, weights: {} },
    });
    expect((await merged(run(plan(1.2, [1, 1]), plan(1.3, [1, 1, 9])))).values.rate).toBeCloseTo(20, 9);
  });

  test("an open loop runs until its last reply", async () => {
    const forMerge = { steps: {}, weights: {}, openLoop: true };
    const { values } = await merged(run({ seconds: [6], forMerge }, { seconds: [0, 0, 3], forMerge }));
    expect(values.rate).toBe(3);
  });

  test("ranks that never ran together have no rate", async () => {
    const { values, warnings } = await merged(run({}, { lateS: 5 }));
    expect(values.rate).toBeUndefined();
    expect(warnings).toMatchObject({
      "not-merged": expect.stringContaining("rate"),
      "short-overlap": expect.stringContaining("0%"),
    });
  });

  test("a wrong clock is corrected for, and named", async () => {
    const { values, warnings } = await merged(run({}, { aheadS: -30 }));
    expect(values.rate).toBe(20);
    expect(warnings["clock-skew"]).toContain("rank 1 (node1) 30.0 s behind");
  });

  test("clocks that are too vague for a short run are named", async () => {
    const documents = run({}, {});
    Object.assign(documents[1].launch ?? {}, { clockErrorMs: 400 });
    expect((await merged(documents)).warnings["clock-uncertain"]).toContain("400 ms");
  });

  test("a ratio is weighted, and what is unknown on a rank is left out", async () => {
    const plan = (share: number, weight: number, more: object): Plan => ({
      values: { share, imbalance: 2, ...more },
      forMerge: { steps: {}, weights: { share: weight } },
    });
    const { values, warnings, document } = await merged(
      run(plan(1, 1, { tokens: 5, dropped: 2 }), plan(0, 3, {})),
    );
    expect([values.share, values.dropped, values.tokens, values.imbalance]).toEqual([
      0.25,
      2,
      undefined,
      undefined,
    ]);
    expect(warnings["not-merged"]).toMatch(/: tokens$/);
    expect(document.cases[0].tables?.ranks[1].imbalance).toBe(2);
  });

  test("failures add up, and a rank that only failed does not shorten the time", async () => {
    const failing = { seconds: [0], durationS: 0.01, latencies: [], values: { failed_requests: 7 } };
    const documents = run([{}, { values: { failed_requests: 1 } }], [failing, failing]);
    documents[0].cases[0].failures = [{ cause: "cut", count: 1, messages: ["a"] }];
    documents[1].cases[0].failures = [{ cause: "cut", count: 14, messages: ["a", "b"] }];
    const { document, values, warnings } = await merged(documents);
    expect(document.cases[0].metrics.failed_requests.runs).toEqual([7, 8]);
    expect(document.cases[0].failures).toEqual([{ cause: "cut", count: 15, messages: ["a", "b"] }]);
    expect([values.rate, warnings["short-overlap"]]).toEqual([10, undefined]);
  });
});

describe("ranks", () => {
  test("without one, counts stay and rates go", async () => {
    const { document, values } = await merged(run({}, {}, {}, {}).filter(({ rank }) => rank % 3 === 0));
    expect([values.completed, values.rate, document.cases[0].complete]).toEqual([40, undefined, false]);
    expect(document.error).toEqual({
      code: "ranks-missing",
      message: "there is no result of ranks 1-2, of 4 ranks",
    });
  });

  test("the rank that stopped the others is the error, and whole repeats still count", async () => {
    const documents = run([{}, { seconds: [99], complete: false }], {});
    documents[0].error = { code: "rank-lost", message: "rank 1 stopped" };
    documents[1].error = { code: "disk-full", message: "the disk is full" };
    const { document } = await merged(documents);
    expect(document.error).toEqual({ code: "disk-full", message: "rank 1 (node1): the disk is full" });
    expect(document.cases[0]).toMatchObject({ complete: false, metrics: { rate: { runs: [20] } } });
  });

  test("a slow one is named with its host, by its latency or its rate", async () => {
    const { document, warnings } = await merged(
      run({}, { latencies: around(8) }, {}, { seconds: [5, 5] }, {}),
    );
    expect(document.merge?.slowRanks.map(({ host, metric }) => `${host} ${metric}`)).toEqual([
      "node3 rate",
      "node1 p50",
    ]);
    expect(warnings["slow-rank"]).toContain("rank 3 (node3) is 2.00 times as slow");
    expect((await mergeResults(run({}, { seconds: [5, 5] }), { tolerance: 1.5 })).merge?.slowRanks).toEqual(
      [],
    );
  });

  test.each([
    ["three samples", [{ latencies: [1, 2, 3] }, { latencies: [2, 4, 6] }]],
    [
      "one bad repeat of two",
      [
        [{}, {}],
        [{ seconds: [1, 1] }, { seconds: [11, 11] }],
      ],
    ],
    ["ranks that all scatter", [4, 5, 6, 7, 8, 9, 10].map((ms) => ({ latencies: around(ms) }))],
    ["one fast rank", [{ latencies: around(1) }, {}, {}]],
  ])("none is called slow for %s", async (_, plans) => {
    expect((await mergeResults(run(...plans))).merge?.slowRanks).toEqual([]);
  });

  test("what sets one apart is named, and warnings are passed on once", async () => {
    const documents = run({}, {}, {});
    documents[2].environment.cpu = "y";
    for (const each of documents.slice(1)) each.warnings.push({ code: "client-bound", message: "busy" });
    expect((await merged(documents)).warnings).toEqual({
      "ranks-unlike": 'the CPU is "x", but "y" on rank 2 (node2)',
      "client-bound": "rank 1 (node1): busy; likewise rank 2 (node2)",
    });
  });
});

describe("inputs", () => {
  const [first, second] = run({}, {});
  const alone = { ...first, worldSize: 1, runId: "other" };

  test("an earlier merge is passed over, and one process's result is returned", async () => {
    const earlier = await mergeResults([first, second]);
    expect(await mergeResults([earlier, first, second])).toEqual(earlier);
    expect(await mergeResults([alone])).toBe(alone);
  });

  test.each([
    [[], "no results"],
    [[first, second, second], "result 2 and result 3 are both rank 1"],
    [[first, { ...second, runId: "other" }], "from different runs"],
    [[first, second, alone], "result 3 (t, not a rank"],
    [[alone, { ...alone }], "from different runs"],
    [[first, { ...second, worldSize: 3 }], "counts 3 ranks"],
    [[first, { ...second, rank: 2 }], "rank 2 of 2"],
    [[{ ...first, worldSize: 1e12 }], "damaged"],
    [run({}, { lateS: 1e9 }), "days after"],
  ])("refuses what is not one run (%#)", async (documents, message) => {
    await expect(mergeResults(documents)).rejects.toThrow(message);
  });

  test("names the file with a damaged histogram", async () => {
    const documents = run({}, {});
    documents[1].cases[0].repeats[0].distributions.latency_ms.counts[0]++;
    await expect(mergeResults(documents)).rejects.toThrow("result 2 is damaged: its histogram latency_ms");
  });
});
