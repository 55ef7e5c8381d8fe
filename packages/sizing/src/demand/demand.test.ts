import { join } from "node:path";
import { checkOptions, sum } from "@llmkit/core";
import { expect, test } from "vitest";
import { scratchFolder } from "../../../../test/scratch.js";
import { SizingError } from "../error.js";
import { demandOptions } from "../option-table.js";
import { confirmingCommands, readDemand } from "./demand.js";

const demandOf = async (options) =>
  readDemand(checkOptions(demandOptions, { ttftMs: 500, itlMs: 20, ...options }, SizingError), SizingError);
const steady = { requestRate: 10, isl: 1000, osl: 100 };
const traceOf = (rows, name = "t.jsonl") =>
  join(scratchFolder({ [name]: rows.map((row) => JSON.stringify(row)).join("\n") }), name);
const request = (timestamp, hash_ids = [], input_length = 1024) => ({
  timestamp,
  input_length,
  output_length: 10,
  hash_ids,
});
const mean = (values) => sum([...values]) / values.length;

test.each([
  [{}, 1, 1],
  [{}, 4, 1 / 4],
  [{ burstiness: 0.25 }, 1, 4],
  [{ burstiness: 0.25, routing: "random" }, 3, 2],
])("with %j, the gaps at one of %i replicas have a variance of %d", async (options, replicas, variance) => {
  const { workload } = await demandOf({ ...steady, ...options });
  const [{ arrivalMs }] = workload.sample({ replicas, requestRate: 10, count: 50_000 });
  const gaps = arrivalMs.map((ms, at) => (ms - (arrivalMs[at - 1] ?? 0)) / (100 * replicas));
  expect(mean(gaps)).toBeCloseTo(1, 6);
  expect(mean(gaps.map((gap) => (gap - 1) ** 2)) / variance).toBeCloseTo(1, 1);
});

test("spread lengths keep their mean, and the confirming command sends the same range", async () => {
  const demand = await demandOf({ ...steady, lengthSpread: 0.6 });
  const [{ inputTokens }] = demand.workload.sample({ replicas: 1, requestRate: 10, count: 20_000 });
  expect([Math.min(...inputTokens), Math.max(...inputTokens), demand.workload.longest]).toEqual([
    400, 1600, 1760,
  ]);
  expect(mean(inputTokens)).toBeCloseTo(1000, -1);
  expect(confirmingCommands(demand, 2).replica).toContain(
    "--request-rate 5 --arrival gamma --burstiness 2 --random-input-len 1600 --random-output-len 160 --random-range-ratio 0.25",
  );
});

test("a prompt hits the leading blocks that the cache still holds", async () => {
  const trace = traceOf([
    request(0, [1, 2]),
    request(10, [1, 3]),
    request(20, [4, 2]),
    request(30, [1, 2], 1000),
  ]);
  const { workload } = await demandOf({ trace });
  const cached = (cacheTokens) => [
    ...workload.sample({ replicas: 1, requestRate: 100, count: 9, cacheTokens })[0].cachedTokens,
  ];
  expect([cached(1e6), cached(2100), cached(100)]).toEqual([
    [0, 512, 0, 1000],
    [0, 512, 0, 0],
    [0, 0, 0, 0],
  ]);
});

test("a conversation's next turn finds its prefix only if the router sends it there", async () => {
  const trace = traceOf(Array.from({ length: 2000 }, (_, at) => request(10 * at, [at >> 1], 512)));
  const hitShare = async (routing) => {
    const { workload } = await demandOf({ trace, routing });
    const samples = workload.sample({ replicas: 10, requestRate: 100, count: 2000, cacheTokens: 1e6 });
    return sum(samples.flatMap(({ cachedTokens }) => [...cachedTokens])) / 512 / 2000;
  };
  expect([await hitShare("prefix"), await hitShare("random")]).toEqual([0.5, expect.closeTo(0.05, 1)]);
});

test("a long trace is sized for its busiest stretch, and a rate scales all of it", async () => {
  // The middle 20,000 come ten times as fast as the others.
  const timeOf = (at) =>
    100 * Math.min(at, 10_000) +
    10 * Math.min(20_000, Math.max(0, at - 10_000)) +
    100 * Math.max(0, at - 30_000);
  const trace = traceOf(
    Array.from({ length: 40_001 }, (_, at) => request(timeOf(at))),
    "a b.jsonl",
  );
  const demand = await demandOf({ trace, requestRate: 40_000 / 1100 });
  expect(demand).toMatchObject({ requestRate: expect.closeTo(200), warnings: [{ code: "busiest-stretch" }] });
  expect(confirmingCommands(demand).deployment).toContain(
    `--dataset-path '${trace}' --trace-slowdown-factor 0.5 --trace-time-unit ms`,
  );
});

test("a trace in seconds gives its own rate, and its failed requests are left out", async () => {
  const rows = ["Timestamp,Request tokens,Response tokens", "10,100,5", "11,900,0", "12,300,5", "14,200,5"];
  const trace = join(scratchFolder({ "t.csv": rows.join("\n") }), "t.csv");
  expect(await demandOf({ trace })).toMatchObject({
    requestRate: 0.5,
    isl: 200,
    warnings: [{ code: "rows-left-out", count: 1 }, { code: "short-trace" }],
  });
});

test("sessions without start times need a rate, and do not all start at once", async () => {
  const session = (...times) => ({ requests: times.map((t) => ({ t, in: 130, out: 5, hash_ids: [1, 2] })) });
  const trace = traceOf([session(0, 100), session(0, 10), session(0, 10)]);
  await expect(demandOf({ trace })).rejects.toMatchObject({ option: "requestRate" });
  const demand = await demandOf({ trace, requestRate: 0.1 });
  const [{ arrivalMs }] = demand.workload.sample({
    replicas: 1,
    requestRate: 0.1,
    count: 9,
    cacheTokens: 1e6,
  });
  expect(new Set(arrivalMs).size).toBe(6);
  expect(demand.workload.meanCached).toBe(64);
  expect(confirmingCommands(demand).deployment).toContain(
    "--trace-slowdown-factor 0.5 --trace-time-unit s --request-rate 0.05",
  );
});

test.each([
  [() => ({ trace: traceOf([request(0.5), request(1)]) }), "traceTimeUnit is needed"],
  [() => ({ isl: 5, osl: 5 }), "requestRate is required, unless a trace"],
  [() => ({ trace: traceOf([request(0), request(1)]), isl: 5 }), "isl applies only without a trace"],
  [() => ({ trace: traceOf([request(7), request(7)]) }), "all come at one time"],
  [() => ({ trace: traceOf([request(7), request(5)]) }), "line 2"],
  [() => ({ trace: join(scratchFolder(), "none.jsonl") }), "none.jsonl"],
])("a bad load names its cause", async (options, text) => {
  await expect(demandOf(options())).rejects.toMatchObject({
    kind: "usage",
    message: expect.stringContaining(text),
  });
});
