import { expect, test } from "vitest";
import { succeed } from "../../../test/run.js";
import { scratchFolder } from "../../../test/scratch.js";
import { parseAnyResult } from "../src/index.js";

async function fio(flags: string, format = "json") {
  const args = [`--output-format=${format}`, "--size=4M", "--bs=64k", "--filename=f", ...flags.split(" ")];
  const text = await succeed("fio", args, { cwd: scratchFolder() });
  const document = parseAnyResult(text);
  const values = Object.fromEntries(
    Object.entries(document.cases[0].metrics).map(([name, { value }]) => [name, value]),
  );
  const report = () => JSON.parse(text.slice(text.search(/^\{/m), text.search(/^\}/m) + 1));
  return { document, values, report };
}

test("random writes and then reads are one sustained case, with fio's own figures", async () => {
  const { document, values, report } = await fio(
    "--ioengine=libaio --iodepth=4 --end_fsync=1 --lat_percentiles=1 --name=w --rw=randwrite --name=r --stonewall --rw=randread",
  );
  const [{ write }, { read }] = report().jobs;
  expect(document.cases).toMatchObject([
    { params: { workload: "sustained", pageBytes: 65_536, entries: 4, numjobs: 1 } },
  ]);
  expect(values).toMatchObject({ completed: 128, write_bytes: 2 ** 22, failed_pages: 0 });
  expect((values.write_gib_per_s * 2 ** 30) / write.bw_bytes).toBeCloseTo(1, 4);
  expect(values.read_iops / read.iops).toBeCloseTo(1, 4);
  expect(values.read_latency_p99_ms).toBe(read.lat_ns.percentile["99.000000"] / 1e6);
});

test("several jobs' percentiles come from their bins, and buffered writes are named", async () => {
  const { document, values, report } = await fio(
    "--name=w --rw=randwrite --numjobs=2 --iodepth=8",
    "normal,json+",
  );
  const times = report()
    .jobs.flatMap(({ write }) => Object.entries(write.clat_ns.bins))
    .flatMap(([ns, count]) => Array(count).fill(ns / 1e6))
    .sort((a, b) => a - b);
  expect(document.cases[0].params).toMatchObject({ entries: 1, numjobs: 2 });
  expect(values.write_latency_p50_ms).toBeCloseTo((times[63] + times[64]) / 2, 6);
  expect([values.write_gib_per_s, values.unflushed_write_gib_per_s]).toEqual([undefined, expect.any(Number)]);
  expect(document.warnings.map(({ code }) => code)).toContain("page-cache");
});

test("reports printed during a run are not repeats", async () => {
  const { document } = await fio(
    "--name=r --rw=read --rate=1M --time_based --runtime=2500ms --status-interval=1",
  );
  expect(document.cases).toMatchObject([{ params: { workload: "fio-read" }, repeats: [{}] }]);
  expect(document.warnings.map(({ code }) => code)).toContain("status-reports");
});
