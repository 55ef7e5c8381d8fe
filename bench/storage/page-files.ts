// Compares bench-storage's file for each page with fio on the same layout, and its presets with the engines' own code.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { formatBytes, GIB, KIB, MIB, maxOf, sum } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { benchStorage, inScratchFolder, type Load, type Rates, runForJson } from "./programs.js";

const ROUNDS = 5;
/** A preset has one thread or few, and its rounds differ more. */
const PRESET_ROUNDS = 9;
const SECONDS = 2;
/** The share of fio's rate that bench-storage must reach. */
const FIO_TARGET = 0.95;
/** The slower of a preset and its engine must reach this share of the faster, so that neither is 15% off the other. */
const PRESET_TARGET = 1 / 1.15;
const directions = ["write", "read"] as const;

/** Each folder is small enough to be replaced within the time, since fio evicts only after a whole pass. */
const fioLoads = [
  { pageBytes: 16 * MIB, depth: 8, fileBytes: GIB },
  { pageBytes: MIB, depth: 16, fileBytes: 512 * MIB },
  { pageBytes: 64 * KIB, depth: 32, fileBytes: 128 * MIB },
];

/** The pages of Qwen3-32B and of a model a sixteenth its size. Each folder is replaced several times in a round. */
const presetLoads = [
  { pageBytes: 16 * MIB, fileBytes: GIB },
  { pageBytes: MIB, fileBytes: 256 * MIB },
];

/** fio removes files between passes, so with few passes it would evict much less than it writes. */
const MIN_FIO_PASSES = 4;

/** ext4 without a journal passes over the inodes that were freed in the last 5 s, whenever it creates a file. */
const FREED_INODE_MS = 6000;

type FioJob = Record<keyof Rates, { io_bytes: number }> & { job_runtime: number };
type PresetLoad = Omit<Load, "depth">;

function toFlags(options: Record<string, unknown>): string[] {
  return Object.entries(options).map(([name, value]) => `--${name}=${value}`);
}

async function runOurs({ path, fileBytes, pageBytes, seconds }: PresetLoad, flags: string[]): Promise<Rates> {
  const sizes = toFlags({ path, "file-size": fileBytes, "page-size": pageBytes, duration: seconds });
  const args = [benchStorage, ...sizes, ...flags, "--workload=sustained", "--json"];
  const { cases } = await runForJson<{ cases: Case[] }>(process.execPath, args);
  return { write: cases[0].metrics.write_iops.value, read: cases[0].metrics.read_iops.value };
}

/** fio creates, writes and removes a file for each page. It cannot rename, checks no existence and verifies nothing. */
async function runFio({ path, fileBytes, pageBytes, depth, seconds }: Load): Promise<Rates> {
  const folder = await mkdtemp(join(path, "fio-"));
  const layout = {
    name: "pages",
    directory: folder.replaceAll(":", "\\:"),
    numjobs: depth,
    nrfiles: fileBytes / pageBytes / depth,
    filesize: pageBytes,
    bs: pageBytes,
    openfiles: 1,
    file_service_type: "sequential",
    // A file has one request, so an asynchronous engine would have nothing to overlap it with.
    ioengine: "psync",
    direct: 1,
    fallocate: "none",
    fadvise_hint: 0,
    invalidate: 0,
    // This alignment and the tunable below put fio's buffers on huge pages, like ours.
    iomem_align: 2 * MIB,
    "output-format": "json",
  };
  const environment = { ...process.env, GLIBC_TUNABLES: "glibc.malloc.hugetlb=1" };
  // fio's own rates leave out the time in which it removes files, and its time limits miscount across passes. So it
  // makes a fixed number of passes, and the rate is taken over its longest job.
  const timePasses = async (direction: keyof Rates, loops: number, options = {}): Promise<number> => {
    const args = [...toFlags({ ...layout, rw: direction, loops, ...options }), "--thread"];
    const { jobs } = await runForJson<{ jobs: FioJob[] }>("fio", args, environment);
    const bytes = sum(jobs.map((job) => job[direction].io_bytes));
    if (bytes !== loops * fileBytes) throw new Error(`fio moved ${bytes} bytes, not ${loops * fileBytes}`);
    return maxOf(jobs.map((job) => job.job_runtime)) / 1000;
  };
  // A first pass warms up, and tells how many passes fill the time.
  const rate = async (direction: keyof Rates, options = {}): Promise<number> => {
    const loops = Math.max(MIN_FIO_PASSES, Math.round(seconds / (await timePasses(direction, 1, options))));
    if (direction === "write") {
      await rm(folder, { recursive: true });
      await mkdir(folder);
    }
    return (loops * fileBytes) / pageBytes / (await timePasses(direction, loops, options));
  };
  try {
    const write = await rate("write", { create_on_open: 1, unlink_each_loop: 1 });
    return { write, read: await rate("read") };
  } finally {
    await rm(folder, { recursive: true });
  }
}

/** Keeps the files that one contender removed at its end from slowing the next. */
async function afterRemovals(run: () => Promise<Rates>): Promise<Rates> {
  execFileSync("sync");
  await setTimeout(FREED_INODE_MS);
  return run();
}

function describeRates(ours: number[], peerName: string, peer: number[], pageBytes: number): string {
  const format = (pagesPerS: number[]): string => ((median(pagesPerS) * pageBytes) / GIB).toFixed(2);
  return `${format(ours)} GiB/s, ${peerName} ${format(peer)} GiB/s`;
}

export function compareFilesWithFio(): Promise<Comparison[]> {
  return inScratchFolder(async (path) => {
    const comparisons: Comparison[] = [];
    for (const shape of fioLoads) {
      const load = { ...shape, path, seconds: SECONDS };
      const flags = ["--layout=files", `--entries=${load.depth}`, "--direct"];
      const samples = await interleave(ROUNDS, {
        ours: () => afterRemovals(() => runOurs(load, flags)),
        fio: () => afterRemovals(() => runFio(load)),
      });
      for (const direction of directions) {
        const ours = samples.ours.map((rates) => rates[direction]);
        const fio = samples.fio.map((rates) => rates[direction]);
        comparisons.push({
          name: `${direction} ${formatBytes(load.pageBytes)} x ${load.depth}`,
          figures: describeRates(ours, "fio", fio, load.pageBytes),
          ratios: ratios(ours, fio),
          target: FIO_TARGET,
        });
      }
    }
    return comparisons;
  });
}

/** Starts the engine's Python once, because importing an engine takes longer than a round. */
function startEngineTier(
  preset: string,
  peer: string,
): { run(load: PresetLoad): Promise<Rates>; stop(): Promise<void> } {
  const python = fileURLToPath(new URL(`../../.peers/${peer}/bin/python`, import.meta.url));
  const script = fileURLToPath(new URL("engine_tiers.py", import.meta.url));
  const env = { ...process.env, HF_HUB_OFFLINE: "1", DO_NOT_TRACK: "1", SGLANG_USE_CPU_ENGINE: "1" };
  const child = spawn(python, [script, preset], { env });
  const closed = once(child, "close");
  const answers = createInterface(child.stdout)[Symbol.asyncIterator]();
  let log = "";
  child.stderr.on("data", (text) => {
    log += text;
  });
  return {
    async run(load) {
      child.stdin.write(`${JSON.stringify(load)}\n`);
      const { value, done } = await answers.next();
      if (done) throw new Error(`${peer}'s tier failed:\n${log}`);
      return JSON.parse(value);
    },
    async stop() {
      child.stdin.end();
      await closed;
    },
  };
}

/** `peer` is the engine's folder under .peers. A preset may be neither much slower nor much faster than its engine. */
export function comparePreset(preset: string, peer: string): Promise<Comparison[]> {
  return inScratchFolder(async (path) => {
    const tier = startEngineTier(preset, peer);
    const comparisons: Comparison[] = [];
    try {
      for (const shape of presetLoads) {
        const load = { ...shape, path, seconds: SECONDS };
        const samples = await interleave(PRESET_ROUNDS, {
          ours: () => runOurs(load, [`--preset=${preset}`]),
          engine: () => tier.run(load),
        });
        for (const direction of directions) {
          const ours = samples.ours.map((rates) => rates[direction]);
          const engine = samples.engine.map((rates) => rates[direction]);
          const isOursFaster = median(ratios(ours, engine)) > 1;
          comparisons.push({
            name: `${direction} ${formatBytes(load.pageBytes)}, ${isOursFaster ? `${peer} / ours` : `ours / ${peer}`}`,
            figures: describeRates(ours, peer, engine, load.pageBytes),
            ratios: isOursFaster ? ratios(engine, ours) : ratios(ours, engine),
            target: PRESET_TARGET,
          });
        }
      }
    } finally {
      await tier.stop();
    }
    return comparisons;
  });
}
