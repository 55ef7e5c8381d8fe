// Compares bench-storage's file for each page with fio on the same layout, and its presets with the engines' own code.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { formatBytes, GIB, KIB, MIB } from "@llmkit/core";
import type { Case } from "@llmkit/results";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { benchStorage, inScratchFolder, type Load, type Rates } from "./programs.js";

const ROUNDS = 5;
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

type PresetLoad = Omit<Load, "depth">;

async function runForJson<Value>(command: string, args: string[], env = process.env): Promise<Value> {
  const { stdout } = await promisify(execFile)(command, args, { maxBuffer: 64 * MIB, timeout: 600_000, env });
  return JSON.parse(stdout);
}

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
  const pagesMoved = async (direction: keyof Rates, options: Record<string, unknown>): Promise<number> => {
    const args = [...toFlags({ ...layout, rw: direction, ...options }), "--thread", "--group_reporting"];
    const report = await runForJson<{ jobs: Record<keyof Rates, { io_bytes: number }>[] }>(
      "fio",
      args,
      environment,
    );
    return report.jobs[0][direction].io_bytes / pageBytes;
  };
  // The rates are taken over the whole time, because fio's own leave out the time in which it removes files.
  const timed = { time_based: 1, runtime: `${seconds * 1000}ms`, ramp_time: `${seconds * 100}ms` };
  try {
    await pagesMoved("write", { create_on_open: 1 });
    const read = await pagesMoved("read", timed);
    await rm(folder, { recursive: true });
    await mkdir(folder);
    const written = await pagesMoved("write", { ...timed, create_on_open: 1, unlink_each_loop: 1 });
    return { write: written / seconds, read: read / seconds };
  } finally {
    await rm(folder, { recursive: true });
  }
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
      const samples = await interleave(ROUNDS, {
        ours: () => runOurs(load, ["--layout=files", `--entries=${load.depth}`, "--direct"]),
        fio: () => runFio(load),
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
        const samples = await interleave(ROUNDS, {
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
