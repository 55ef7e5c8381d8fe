// Runs bench-storage and fio on the same load.
import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { MIB } from "@llmkit/core";
import type { Case } from "@llmkit/results";

export const benchStorage: string = fileURLToPath(
  new URL("../../apps/bench-storage/dist/bin.js", import.meta.url),
);
export const fioEngines: readonly string[] = ["io_uring", "libaio", "psync"];

/** What every contender is given. */
export interface Load {
  path: string;
  fileBytes: number;
  pageBytes: number;
  depth: number;
  seconds: number;
}

/** Both rates are in pages a second. */
export interface Rates {
  write: number;
  read: number;
}

// This alignment and this tunable put fio's buffers on huge pages, like ours. Without them, fio may reach only half
// of our rate.
const HUGE_PAGE = 2 * MIB;
const fioEnvironment = { ...process.env, GLIBC_TUNABLES: "glibc.malloc.hugetlb=1" };

export async function runForJson<Value>(command: string, args: string[], env = process.env): Promise<Value> {
  const { stdout } = await promisify(execFile)(command, args, { maxBuffer: 64 * MIB, timeout: 600_000, env });
  return JSON.parse(stdout);
}

/** The folder is on the checkout's disk, or in `LLMKIT_BENCH_FOLDER`, because the temporary folder may be in memory. */
export async function inScratchFolder<Value>(work: (folder: string) => Promise<Value>): Promise<Value> {
  const parent = process.env.LLMKIT_BENCH_FOLDER ?? fileURLToPath(new URL("../../.peers", import.meta.url));
  const folder = await mkdtemp(join(parent, "storage-"));
  return work(folder).finally(() => rm(folder, { recursive: true }));
}

function flagsFor({ path, fileBytes, pageBytes, depth, seconds }: Load, workload: string): string[] {
  const flags = {
    path,
    workload,
    "file-size": fileBytes,
    "page-size": pageBytes,
    entries: depth,
    duration: seconds,
  };
  return [
    ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
    "--overwrite",
    "--direct",
    "--json",
  ];
}

/** Runs bench-storage with its defaults: fresh content for every write, and every read verified. */
export async function runOurs(load: Load, workload: string): Promise<Rates> {
  const { cases } = await runForJson<{ cases: Case[] }>(process.execPath, [
    benchStorage,
    ...flagsFor(load, workload),
  ]);
  return { write: cases[0].metrics.write_iops.value, read: cases[0].metrics.read_iops.value };
}

/**
 * Runs fio with its defaults, which reuse one buffer's content and verify nothing. The file must be written
 * already.
 */
export async function runFio(
  { path, fileBytes, pageBytes, depth, seconds }: Load,
  engine: string,
): Promise<Rates> {
  const rate = async (direction: keyof Rates): Promise<number> => {
    const options = {
      name: direction,
      filename: path.replaceAll(":", "\\:"),
      size: fileBytes,
      bs: pageBytes,
      rw: `rand${direction}`,
      ioengine: engine,
      direct: 1,
      iomem_align: HUGE_PAGE,
      // psync has one request in flight for each thread.
      [engine === "psync" ? "numjobs" : "iodepth"]: depth,
      runtime: `${seconds * 1000}ms`,
      // fio warms up for a tenth of the duration, as bench-storage does.
      ramp_time: `${seconds * 100}ms`,
      "output-format": "json",
    };
    const args = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
    type FioReport = { jobs: Record<keyof Rates, { bw_bytes: number }>[] };
    const { jobs } = await runForJson<FioReport>(
      "fio",
      [...args, "--time_based", "--thread", "--group_reporting"],
      fioEnvironment,
    );
    return jobs[0][direction].bw_bytes / pageBytes;
  };
  return { write: await rate("write"), read: await rate("read") };
}
