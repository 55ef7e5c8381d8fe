import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fakeMount, usrbioLibrary } from "../../test/fake-3fs.js";
import { runStorageBenchmark } from "./run.js";

const PAGE = 8192;
const small = { usrbioLibrary, pageBytes: PAGE, sizeBytes: 32 * PAGE, entries: 2, numjobs: 2 };
const workloads = ["rounds", "sustained", "mixed", "store"];
const valuesOf = ({ metrics }) =>
  Object.fromEntries(Object.entries(metrics).map(([name, { value }]) => [name, value]));
const leftIn = (path) => readdirSync(path).filter((name) => name !== "3fs-virt");

// test/benchmark.interop.test.ts runs this at length on every engine.
test("runs every workload with nothing corrupt or left", async () => {
  const path = fakeMount();
  const options = { ...small, path, workload: workloads, warmup: 1, iterations: 5, durationMs: 20 };
  const { error, cases } = await runStorageBenchmark(options);
  expect(error).toBeUndefined();
  expect(cases.map(({ params }) => params.workload)).toEqual(workloads);
  for (const each of cases) {
    expect(valuesOf(each)).toMatchObject({ corrupt_pages: 0, failed_pages: 0, verified_percent: 100 });
  }
  expect(leftIn(path)).toEqual([]);
});

// The test's own rings see 32 requests, so faults that start after that reach only the measured part.
test.each([
  ["zeroed", { "lose-write": 1, at: 5 * PAGE }, "test"],
  ["stale: it holds write", { "lose-write": 1, at: 5 * PAGE, after: 32 }, "rounds"],
  ["misplaced: it holds page 9, not page 5", { misplace: 9 * PAGE, at: 5 * PAGE, after: 32 }, "rounds"],
  ["torn: 8 of its 16 sectors differ, from byte 4096", { tear: 1, at: 5 * PAGE, after: 32 }, "rounds"],
  [
    "torn: 1 of its 16 sectors differ, from byte 8188",
    { flip: PAGE - 1, at: 5 * PAGE, after: 32 },
    "sustained",
  ],
  ["torn: 1 of", { flip: 99, at: 5 * PAGE, after: 32 }, "mixed"],
  ["torn: 1 of", { flip: 99, after: 32 }, "store"],
])("finds a page that is %s", async (how, faults, stage) => {
  const path = fakeMount(faults);
  const length = ["test", "rounds"].includes(stage)
    ? { iterations: 40 }
    : { workload: stage, durationMs: 1, warmup: 200 };
  const { error, cases } = await runStorageBenchmark({ ...small, path, engine: "usrbio", ...length });
  expect(error.code).toBe("corrupt-page");
  expect(error.message).toContain(`${faults.at === undefined ? "" : `offset ${faults.at} `}is ${how}`);
  expect(cases[0].metrics.corrupt_pages.value).toBeGreaterThan(0);
  expect("read_gib_per_s" in cases[0].metrics).toBe(stage !== "test" && stage !== "store");
  expect(leftIn(path)).toEqual([]);
});

test("a read that moves nothing cannot pass on what the buffer held", async () => {
  const path = fakeMount({ "lose-read": 1 });
  const { cases } = await runStorageBenchmark({ ...small, path, engine: "usrbio", sizeBytes: 4 * PAGE });
  expect(cases[0].metrics.corrupt_pages.value).toBe(4);
});

test("verifies the share asked for, and warns at none", async () => {
  const run = (verifyPercent) =>
    runStorageBenchmark({ ...small, path: fakeMount(), iterations: 25, warmup: 0, verifyPercent });
  expect(valuesOf((await run(10)).cases[0])).toMatchObject({ verified_pages: 10, verified_percent: 10 });
  expect((await run(0)).warnings.map(({ code }) => code)).toContain("unverified");
});

test("a file that exists is written only with overwrite, within the size given, and is kept whole", async () => {
  const path = join(fakeMount(), "mine");
  const mine = randomBytes(40 * PAGE);
  writeFileSync(path, mine);
  await expect(runStorageBenchmark({ ...small, path })).rejects.toMatchObject({ code: "path-exists" });
  expect(readFileSync(path).equals(mine)).toBe(true);
  await runStorageBenchmark({ ...small, path, overwrite: true, iterations: 10 });
  const after = readFileSync(path);
  expect([0, 32 * PAGE].map((from) => after.subarray(from).equals(mine.subarray(from)))).toEqual([
    false,
    true,
  ]);
});

test("an abort, or a callback that throws, keeps the cases so far and removes the files", async () => {
  const path = fakeMount();
  const stop = new AbortController();
  const options = { ...small, path, workload: ["rounds", "sustained"], iterations: 2, durationMs: 600_000 };
  const aborted = await runStorageBenchmark({ ...options, signal: stop.signal, onCase: () => stop.abort() });
  const failed = await runStorageBenchmark({ ...options, onCase: () => Promise.reject(new Error("mine")) });
  expect([aborted.error.code, aborted.cases[0].complete, failed.error.message]).toEqual([
    "interrupted",
    true,
    "mine",
  ]);
  await expect(runStorageBenchmark({ ...options, signal: AbortSignal.abort("why") })).rejects.toBe("why");
  expect(leftIn(path)).toEqual([]);
});
