import { sum } from "@llmkit/core";
import fc from "fast-check";
import { expect, test } from "vitest";
import { syntheticWorkload } from "../demand/synthetic.js";
import { simulate } from "./simulate.js";

/** A step takes 10 ms, and 0.1 ms more for each prompt token. */
const model = {
  groups: 1,
  stepTokens: 1000,
  maxRunning: 100,
  mixesPrefill: true,
  reservesReply: false,
  maxPrompts: Infinity,
  pool: { capacity: 1e9, perToken: 1, fixedFor: () => 0 },
  stepMs: ({ prefillTokens }) => 10 + prefillTokens / 10,
  frontEndMs: () => 0,
  pipelineSteps: 0,
};
const poolOf = (capacity) => ({ pool: { ...model.pool, capacity } });
/** Each row is a request's arrival, input, output and cached tokens. */
const requestsOf = (rows) => {
  const column = (at) => Float64Array.from(rows, (row) => row[at] ?? 0);
  return { arrivalMs: column(0), inputTokens: column(1), outputTokens: column(2), cachedTokens: column(3) };
};
/** Each request's first and last token. */
function timesOf(rows, changes = {}, role = "colocated") {
  const { firstTokenMs, lastTokenMs } = simulate({ ...model, ...changes }, role, requestsOf(rows));
  return rows.map((_, at) => [firstTokenMs[at], lastTokenMs[at]].map((ms) => Number(ms.toFixed(6))));
}
const mean = (values) => sum([...values]) / values.length;

test("a long prompt takes a step for each chunk, and a cached prefix takes none", () => {
  expect(timesOf([[0, 2500, 3]])).toEqual([[280, 300]]);
  expect(timesOf([[0, 2500, 3, 2000]])).toEqual([[60, 80]]);
  expect(timesOf([[0, 2500, 3, 2500]])).toEqual([[10.1, 30.1]]);
});

test("a decoding request gets a token from a mixed step, and none from a step of prompts alone", () => {
  const rows = [
    [0, 100, 4],
    [25, 500, 1],
  ];
  expect(timesOf(rows)).toEqual([
    [20, 100],
    [90, 90],
  ]);
  expect(timesOf(rows, { mixesPrefill: false })).toEqual([
    [20, 110],
    [90, 90],
  ]);
});

test("a full pool preempts the newest request, which is recomputed once the other has ended", () => {
  const rows = [
    [0, 100, 51],
    [0, 100, 51],
  ];
  // Both have 125 tokens after 24 steps. The second then waits 26 steps, prefills those tokens and decodes the rest.
  expect(timesOf(rows, poolOf(250))).toEqual([
    [30, 530],
    [30, 530 + 22.5 + 250],
  ]);
  expect(simulate({ ...model, ...poolOf(250) }, "colocated", requestsOf(rows)).preemptions).toBe(1);
  // An engine that reserves the reply never starts the second.
  expect(timesOf(rows, { ...poolOf(250), reservesReply: true })).toEqual([
    [20, 520],
    [540, 1040],
  ]);
});

test("attention groups share the requests, and wait for each other's prefills", () => {
  const rows = [
    [0, 100, 3],
    [0, 900, 3],
  ];
  expect(timesOf(rows, { groups: 2 })).toEqual([
    [100, 120],
    [100, 120],
  ]);
});

test("a prefill replica ends at the first token, and a decode replica counts its queue as decoding", () => {
  const rows = [
    [0, 100, 11],
    [0, 100, 11],
  ];
  expect(timesOf(rows, { maxRunning: 1 }, "prefill").flat()).toEqual([20, 20, 40, 40]);
  expect(timesOf(rows, { maxRunning: 1 }, "decode").flat()).toEqual([0, 100, 0, 200]);
});

test("jumping over steps gives the time of taking them one by one", () => {
  const stepMs = ({ decodes, decodeContext }) => 1 + decodes * decodeContext;
  const [[first, last]] = timesOf([[0, 10, 101]], { stepMs });
  expect(last - first).toBe(sum(Array.from({ length: 100 }, (_, step) => 1 + 11 + step)));
});

test("one prompt at a time queues as M/D/1 does", () => {
  const load = { requestRate: 7, isl: 900, osl: 2, prefixHitRate: 0, routing: "round-robin", seed: 1 };
  const [requests] = syntheticWorkload(load).sample({ replicas: 1, requestRate: 7, count: 200_000 });
  const { firstTokenMs } = simulate({ ...model, maxPrompts: 1 }, "prefill", requests);
  const ttfts = firstTokenMs.map((ms, at) => ms - requests.arrivalMs[at]);
  // Pollaczek and Khinchine: the mean wait is load / (2 (1 - load)) services, and 1 - load of the requests have none.
  expect(mean(ttfts) / (100 + (100 * 0.7) / 0.6)).toBeCloseTo(1, 1);
  expect(ttfts.filter((ms) => ms < 100.001).length / ttfts.length).toBeCloseTo(0.3, 2);
});

test("every request ends, and no step is over its limits, however tight they are", () => {
  const row = fc.tuple(
    fc.nat(300),
    fc.integer({ min: 1, max: 60 }),
    fc.integer({ min: 1, max: 40 }),
    fc.nat(60),
  );
  const limits = fc.record({
    groups: fc.integer({ min: 1, max: 3 }),
    stepTokens: fc.integer({ min: 16, max: 80 }),
    maxRunning: fc.integer({ min: 1, max: 16 }),
    mixesPrefill: fc.boolean(),
    reservesReply: fc.boolean(),
  });
  const role = fc.constantFrom("colocated", "prefill", "decode");
  const capacity = fc.integer({ min: 100, max: 300 });
  fc.assert(
    fc.property(fc.array(row, { maxLength: 30 }), limits, role, capacity, (rows, limits, role, capacity) => {
      const sorted = rows.toSorted((a, b) => a[0] - b[0]);
      const stepMs = ({ decodes, decodeContext, prefillTokens }) => {
        // With several groups, the most decodes and the most prompt tokens may be those of two of them.
        expect(prefillTokens + (limits.groups === 1 ? decodes : 0)).toBeLessThanOrEqual(limits.stepTokens);
        expect(decodes).toBeLessThanOrEqual(limits.maxRunning);
        expect(decodes * decodeContext).toBeLessThanOrEqual(capacity + 1e-6);
        return 1;
      };
      for (const [at, [first, last]] of timesOf(
        sorted,
        { ...limits, ...poolOf(capacity), stepMs },
        role,
      ).entries()) {
        const [arrival, , output] = sorted[at];
        expect(first).toBeGreaterThanOrEqual(arrival);
        expect(last - first).toBeGreaterThanOrEqual(role === "prefill" ? 0 : output - 1);
      }
    }),
    { numRuns: 300 },
  );
});
