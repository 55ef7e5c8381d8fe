// The benchmark on every engine, and with faults that take time to show.
import { readdirSync } from "node:fs";
import { parseResult } from "@llmkit/results";
import { describe, expect, test } from "vitest";
import { runStorageBenchmark } from "../src/benchmark/run.js";
import { ioEngineNames } from "../src/engines/engine.js";
import { fakeMount, usrbioLibrary } from "./fake-3fs.js";

const PAGE = 8192;
const workloads = ["rounds", "sustained", "mixed", "store"];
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
