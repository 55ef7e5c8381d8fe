import fc from "fast-check";
import { expect, test } from "vitest";
import { estimatedH200, hasPublished } from "../../test/harness.js";
import { readTable } from "../profile/read.js";
import { concurrencies, decodeGrid, prefillGrid } from "./grid.js";

const limits = { maxKvTokens: 502_272, maxContextLength: 40_960, attentionDpSize: 1 };
const lengthsOf = ({ points }) => [...new Set(points.map(({ isl }) => isl))];

test.each([
  [4, 1209, 6, [4, 244, 484, 724, 964, 1208]],
  [1, 62, 8, [1, 9, 18, 27, 35, 44, 53, 62]],
  [2, 7, 6, [2, 4, 6]],
  [1, 1, 6, [1]],
  [3, 1e6, 2, [3, 1998]],
])("%i ranks and room for %i requests, in %i steps", (dp, limit, granularity, expected) => {
  expect(concurrencies(dp, limit, granularity)).toEqual(expected);
});

test("both grids follow Dynamo's steps", () => {
  const small = { maxKvTokens: 60_000, maxContextLength: 6500, attentionDpSize: 1 };
  const points = decodeGrid(small, 3, 500).points.map(({ isl, concurrency }) => `${isl}/${concurrency}`);
  expect(points.join(" ")).toBe("100/1 100/50 100/100 2100/1 2100/12 2100/23 4100/1 4100/7 4100/13");
  expect(lengthsOf(prefillGrid(small, 4))).toEqual([100, 1572, 3044, 4516]);
});

test.skipIf(!hasPublished)("both grids are those of Dynamo's published profile", async () => {
  const { table: decode } = await readTable(estimatedH200, "decode");
  const { table: prefill } = await readTable(estimatedH200, "prefill");
  const { points } = decodeGrid(limits, 6, 500);
  expect(points.map(({ isl, concurrency }) => ((isl + 250) * concurrency) / 502_272)).toEqual(
    decode.x_kv_usage,
  );
  expect(lengthsOf(prefillGrid(limits, 16))).toEqual(prefill.prefill_isl);
});

test("no point exceeds the capacity, the context or the running limit, and there is always a surface", () => {
  const draws = fc.record({
    attentionDpSize: fc.integer({ min: 1, max: 8 }),
    maxKvTokens: fc.integer({ min: 8 * 602, max: 3e6 }),
    maxContextLength: fc.oneof(fc.integer({ min: 602, max: 700 }), fc.integer({ min: 602, max: 1e6 })),
    maxRunningRequests: fc.integer({ min: 8, max: 4096 }),
  });
  fc.assert(
    fc.property(draws, fc.integer({ min: 2, max: 12 }), (drawn, granularity) => {
      const grid = decodeGrid(drawn, granularity, 500);
      const fits = ({ isl, concurrency }) =>
        concurrency * (isl + 500) <= drawn.maxKvTokens &&
        isl + 500 <= drawn.maxContextLength &&
        concurrency <= drawn.maxRunningRequests &&
        concurrency % drawn.attentionDpSize === 0;
      expect([grid.points.every(fits), lengthsOf(grid).length >= 2]).toEqual([true, true]);
      expect(lengthsOf(prefillGrid(drawn, 16)).length).toBeGreaterThanOrEqual(4);
    }),
    { numRuns: 500 },
  );
});

test("a cache much smaller than the context gets a whole grid of shorter prompts", () => {
  const grid = decodeGrid({ ...limits, maxKvTokens: 6500, maxContextLength: 131_072 }, 6, 500);
  expect([lengthsOf(grid), grid.warnings[0].code]).toEqual([
    [100, 1100, 2100, 3100, 4100, 5100],
    "grid-narrowed",
  ]);
});

test.each([
  [{ maxContextLength: 600 }, "maxContextLength"],
  [{ maxContextLength: 100 }, "maxContextLength"],
  [{ maxKvTokens: 599 }, "maxKvTokens"],
  [{ maxKvTokens: 2000, attentionDpSize: 4 }, "maxKvTokens"],
])("%j is too small", (change, option) => {
  expect(() => decodeGrid({ ...limits, ...change }, 6, 500)).toThrow(expect.objectContaining({ option }));
});
