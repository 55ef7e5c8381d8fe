import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseResult } from "@llmkit/results";
import { describe, expect, test } from "vitest";
import { fakeMount, usrbioLibrary } from "../../test/fake-3fs.js";
import { ioEngineNames } from "../engines/engine.js";
import { workloads } from "../option-table.js";
import { runStorageBenchmark } from "./run.js";

const PAGE = 8192;
const small = { usrbioLibrary, pageBytes: PAGE, sizeBytes: 32 * PAGE, entries: 2, numjobs: 2 };
const valuesOf = ({ metrics }) =>
  Object.fromEntries(Object.entries(metrics).map(([name, { value }]) => [name, value]));
const leftIn = (path) => readdirSync(path).filter((name) => name !== "3fs-virt");

describe.each(ioEngineNames)("%s", (engine) => {
  // The file is so small that every page is rewritten many times, while others are read.
  test.each([PAGE, 2 ** 18])(
    "runs every workload on pages of %i with nothing corrupt or left",
    async (pageBytes) => {
      const path = fakeMount();
      const sizes = {
        pageBytes,
        sizeBytes: 16 * pageBytes,
        warmup: 3,
        iterations: 10,
        durationMs: 150,
        repeat: 2,
      };
      const document = await runStorageBenchmark({
        ...small,
        ...sizes,
        path,
        engine,
        workload: workloads,
        readPercent: 50,
      });
      expect(document.error).toBeUndefined();
      expect(
        parseResult(JSON.parse(JSON.stringify(document))).cases.map(({ params }) => params.workload),
      ).toEqual(workloads);
      for (const each of document.cases) {
        const values = valuesOf(each);
        expect([each.complete, each.settings.engine, each.repeats.length]).toEqual([true, engine, 2]);
        expect(values).toMatchObject({ corrupt_pages: 0, failed_pages: 0, verified_percent: 100 });
        expect(values.read_bytes + values.write_bytes).toBe(values.completed * pageBytes);
        expect(values.achieved_depth).toBeLessThanOrEqual(4);
      }
      expect(valuesOf(document.cases[0])).toMatchObject({
        test_pages: 16,
        write_rounds: 20,
        write_bytes: 80 * pageBytes,
        verified_pages: 80,
      });
      expect(leftIn(path)).toEqual([]);
    },
  );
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

test.each([
  ["sustained", 32],
  ["store", 32 - 2 * 8],
])("%s counts each bad page once, however often it is read", async (workload, readable) => {
  const path = fakeMount({ flip: 99, after: 32 });
  const { cases } = await runStorageBenchmark({
    ...small,
    path,
    workload,
    engine: "usrbio",
    durationMs: 1,
    warmup: 100,
  });
  const { corrupt_pages, failed_pages } = valuesOf(cases[0]);
  expect([corrupt_pages > 0, corrupt_pages <= readable, failed_pages]).toEqual([true, true, 0]);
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

test.each([
  [{ "write-errno": 28 }, "disk-full", "write_bytes"],
  [{ hole: 1 }, "short-read", "read_bytes"],
  [{ hang: 1 }, "timeout", "write_bytes"],
])("%o ends the run, and only returned bytes count", async (fault, code, counted) => {
  const path = fakeMount({ ...fault, after: 40 });
  const options = {
    ...small,
    path,
    engine: "usrbio",
    entries: 4,
    numjobs: 1,
    warmup: 0,
    iterations: 50,
    timeoutMs: 5000,
  };
  const { error, cases } = await runStorageBenchmark(options);
  expect([error.code, cases[0].complete]).toEqual([code, false]);
  expect(valuesOf(cases[0])).toMatchObject({ [counted]: 40 * PAGE, failed_pages: 4 });
  expect(leftIn(path)).toEqual([]);
});

test("a slow device gets a shorter test and a lower depth", async () => {
  const path = fakeMount({ "delay-us": 300_000 });
  const stop = new AbortController();
  const { cases, warnings } = await runStorageBenchmark({
    path,
    usrbioLibrary,
    engine: "usrbio",
    pageBytes: PAGE,
    warmup: 0,
    signal: stop.signal,
    onProgress: ({ phase, share }) => phase === "write" && share > 0 && stop.abort(),
  });
  expect(cases[0].params.entries * cases[0].params.numjobs).toBeLessThanOrEqual(8);
  expect(cases[0].metrics.test_pages.value).toBeLessThanOrEqual(7);
  expect(warnings.map(({ code }) => code)).toContain("slow-device");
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
