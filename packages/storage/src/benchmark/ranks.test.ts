import { readdirSync } from "node:fs";
import { join } from "node:path";
import { mergeResults } from "@llmkit/results";
import { expect, test } from "vitest";
import { asRanks } from "../../../../test/ranks.js";
import { scratchFolder } from "../../../../test/scratch.js";
import { planStorageBenchmark, runStorageBenchmark } from "./run.js";

const small = { pageBytes: 65_536, entries: 2, numjobs: 2, sizeBytes: 2 ** 22, warmup: 1, iterations: 20 };

test.each([undefined, false])("ranks split the jobs and the file, with direct %s", async (direct) => {
  const folder = scratchFolder();
  const options = { ...small, direct, path: join(folder, "pages.bin") };
  const documents = await asRanks(2, (ranks) => runStorageBenchmark({ ...options, ranks }));
  expect(readdirSync(folder)).toEqual([]);
  const merged = await mergeResults(documents);
  const { params, settings, metrics } = merged.cases[0];
  expect([merged.error, params.numjobs, settings.sizeBytes]).toEqual([undefined, 2, 2 ** 21]);
  expect(metrics.write_bytes.value).toBe(20 * 4 * 65_536);
  expect([metrics.completed.value, metrics.verified_percent.value]).toEqual([160, 100]);
  expect(metrics.write_round_p50_gib_per_s).toBeUndefined();

  const own = documents.map(({ cases }) => cases[0]);
  expect(metrics.cpu_s_per_gib.value).toBeCloseTo(
    (own[0].metrics.cpu_s_per_gib.value + own[1].metrics.cpu_s_per_gib.value) / 2,
    9,
  );
  // A rank beside a copy of itself: all of its steps lie within the time when both ran.
  const twice = (await mergeResults([documents[0], { ...documents[0], rank: 1 }])).cases[0].metrics;
  for (const name of ["write_gib_per_s", "write_iops", "read_gib_per_s", "read_iops"])
    expect(twice[name].value / own[0].metrics[name].value, name).toBeCloseTo(2, 3);
});

test("each rank's file has its own name", async () => {
  const folder = scratchFolder({ "disk0/keep": "", "disk1/keep": "" });
  const paths = async (path: string) =>
    (await asRanks(2, (ranks) => planStorageBenchmark({ ...small, path: join(folder, path), ranks }))).map(
      (plan) => plan.path.slice(folder.length),
    );
  expect(await paths("new.bin")).toEqual(["/new.rank0.bin", "/new.rank1.bin"]);
  expect(await paths("disk{rank}")).toEqual(["/disk0", "/disk1"]);
});

test.each([
  [{ numjobs: 3 }, "numjobs must be a multiple of the 2 ranks, got 3"],
  [{ overwrite: true }, "path is one file, which 2 ranks would all write"],
])("refuses %j, which cannot be split", async (options, message) => {
  const path = join(scratchFolder({ "old.bin": "keep" }), "old.bin");
  await expect(
    asRanks(2, (ranks) => runStorageBenchmark({ ...small, ...options, path, ranks })),
  ).rejects.toThrow(message);
});
