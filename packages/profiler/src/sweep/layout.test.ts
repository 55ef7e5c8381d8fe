import { expect, test } from "vitest";
import { rowsOf } from "../../test/harness.js";
import { requestsInPool } from "../profile/batch-limits.js";
import { decodeGrid } from "./grid.js";
import { SweepLayout } from "./layout.js";

const stated = { maxKvTokens: 600_000, maxContextLength: 6500, attentionDpSize: 1 };

/** Sweeps a server that runs `mostAt(requestTokens)` requests together. */
function sweep(mostAt, { isLimit = true, limits = stated } = {}) {
  const layout = new SweepLayout(decodeGrid(limits, 4, 500).points, limits);
  let shortfalls = 0;
  for (let point = layout.next("decode"); point; point = layout.next("decode")) {
    const requests = mostAt(point.isl + point.osl);
    const shortfall = point.concurrency > requests ? { requests, isLimit } : undefined;
    if (shortfall) shortfalls++;
    const params = { sweep: "decode", ...point };
    layout.record(point, { case: { complete: !shortfall, params }, warnings: [], shortfall });
  }
  return { layout, shortfalls, rows: rowsOf({ cases: layout.ended.map((each) => each.case) }) };
}

test("a limit that is found gives the grid that it would have given if stated, at the cost of one point", () => {
  const found = sweep(() => 64);
  expect(found.rows).toEqual(sweep(() => 64, { limits: { ...stated, maxRunningRequests: 64 } }).rows);
  expect(found.rows[4600]).toEqual([1, 22, 43, 64]);
  expect([found.layout.batchLimits, found.shortfalls]).toEqual([{ runningLimit: 64, kvLimits: [] }, 1]);
});

test("a KV pool that is smaller than stated is no limit on requests", () => {
  const { rows, layout } = sweep((tokens) => Math.floor(30_000 / tokens));
  const { runningLimit, kvLimits } = layout.batchLimits;
  expect([rows[100], rows[4600], runningLimit]).toEqual([[1, 17, 33, 50], [1, 2, 3, 5], undefined]);
  expect([300, 1000, 6000].map((tokens) => requestsInPool(kvLimits, tokens))).toEqual([100, 30, 5]);
});

test("a server can have both limits", () => {
  const { runningLimit, kvLimits } = sweep((tokens) => Math.min(16, Math.floor(50_000 / tokens))).layout
    .batchLimits;
  expect([runningLimit, kvLimits[0]]).toEqual([16, { requestTokens: 3600, kvTokens: 46_800 }]);
});

test("a pool that keeps a small reserve moves only each row's last point", () => {
  const { rows, layout } = sweep((tokens) => Math.floor(580_000 / tokens));
  expect([rows[100], layout.batchLimits.runningLimit]).toEqual([[1, 334, 667, 966], undefined]);
});

test("requests that only missed each other shorten their own row, and give a warning but no limit", () => {
  const { rows, layout } = sweep((tokens) => (tokens === 600 ? 7 : Infinity), { isLimit: false });
  expect([rows[100], rows[1600].at(-1), layout.batchLimits]).toEqual([[1, 3, 5, 7], 285, { kvLimits: [] }]);
  expect(layout.warnings.map(({ code }) => code)).toEqual(["no-overlap"]);
});

test("with attention DP the points stay multiples of the ranks, and fail if a rank would be idle", () => {
  const limits = { ...stated, attentionDpSize: 4 };
  expect(sweep(() => 18, { limits }).rows[100]).toEqual([4, 8, 12, 16]);
  expect(sweep(() => 3, { limits }).layout.ended.filter((each) => each.case.complete)).toEqual([]);
});
