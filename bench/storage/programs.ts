import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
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

/** In pages a second. */
export interface Rates {
  write: number;
  read: number;
}

// Together they put fio's buffers on huge pages, like ours. Without that, it can reach only half our rate.
const HUGE_PAGE = 2 ** 21;
const fioEnvironment = { ...process.env, GLIBC_TUNABLES: "glibc.malloc.hugetlb=1" };

async function json<Value>(command: string, args: string[], env = process.env): Promise<Value> {
  return JSON.parse(
    (await promisify(execFile)(command, args, { maxBuffer: 2 ** 26, timeout: 600_000, env })).stdout,
  );
}

/** On the disk of the checkout, or of `LLMKIT_BENCH_FOLDER`. The temporary folder may be in memory. */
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

/** With its defaults: fresh content for every write, and every read verified. */
export async function runOurs(load: Load, workload: string): Promise<Rates> {
  const { cases } = await json<{ cases: Case[] }>(process.execPath, [
    benchStorage,
    ...flagsFor(load, workload),
  ]);
  return { write: cases[0].metrics.write_iops.value, read: cases[0].metrics.read_iops.value };
}

/** With its defaults, which reuse one buffer's content and verify nothing. The file must be written already. */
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
      ramp_time: `${seconds * 100}ms`,
      "output-format": "json",
    };
    const args = Object.entries(options).map(([name, value]) => `--${name}=${value}`);
    type Report = { jobs: Record<keyof Rates, { bw_bytes: number }>[] };
    const { jobs } = await json<Report>(
      "fio",
      [...args, "--time_based", "--thread", "--group_reporting"],
      fioEnvironment,
    );
    return jobs[0][direction].bw_bytes / pageBytes;
  };
  return { write: await rate("write"), read: await rate("read") };
}
