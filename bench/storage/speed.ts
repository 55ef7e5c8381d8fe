// Compares bench-storage's rates with those of fio's best engine, and the keyed store's with the page client's.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { formatBytes, GIB, KIB, MIB } from "@llmkit/core";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { fioEngines, inScratchFolder, type Load, type Rates, runFio, runOurs } from "./programs.js";

const ROUNDS = 9;
const SECONDS = 1.5;
const FILE_BYTES = 2 * GIB;
/** The share of the page client's rate that the store must reach. */
const STORE_TARGET = 0.85;
const directions = ["write", "read"] as const;

/** `target` is the share of fio's rate that bench-storage must reach. */
const loads = [
  { pageBytes: 16 * MIB, depth: 8, target: 0.95 },
  { pageBytes: MIB, depth: 16, target: 0.95 },
  { pageBytes: 64 * KIB, depth: 32, target: 0.95 },
  { pageBytes: 4 * KIB, depth: 32, target: 0.9 },
];

function formatRate(pagesPerS: number[], { pageBytes }: Load): string {
  const rate = median(pagesPerS);
  return pageBytes > 4 * KIB ? `${((rate * pageBytes) / GIB).toFixed(2)} GiB/s` : `${Math.round(rate)} IOPS`;
}

function nameOf({ pageBytes, depth }: Load, direction: string): string {
  return `${direction} ${formatBytes(pageBytes)} x ${depth}`;
}

/** All contenders use one file, so that its layout on the disk favours none of them. */
export function compareWithFio(): Promise<Comparison[]> {
  return inScratchFolder(async (folder) => {
    const path = join(folder, "pages.bin");
    await writeFile(path, "");
    const comparisons: Comparison[] = [];
    for (const { target, ...shape } of loads) {
      const load = { ...shape, path, fileBytes: FILE_BYTES, seconds: SECONDS };
      // Ours goes first, and fills the file.
      const samples = await interleave<Rates>(ROUNDS, {
        ours: () => runOurs(load, "sustained"),
        ...Object.fromEntries(fioEngines.map((engine) => [engine, () => runFio(load, engine)])),
      });
      for (const direction of directions) {
        const ratesOf = (name: string): number[] => samples[name].map((rates) => rates[direction]);
        const [best] = fioEngines.toSorted((a, b) => median(ratesOf(b)) - median(ratesOf(a)));
        const figures = `${formatRate(ratesOf("ours"), load)}, fio ${best} ${formatRate(ratesOf(best), load)}`;
        comparisons.push({
          name: nameOf(load, direction),
          figures,
          ratios: ratios(ratesOf("ours"), ratesOf(best)),
          target,
        });
      }
    }
    return comparisons;
  });
}

export function compareStore(): Promise<Comparison[]> {
  return inScratchFolder(async (path) => {
    const comparisons: Comparison[] = [];
    for (const { pageBytes, depth } of loads.filter((each) => each.pageBytes >= MIB)) {
      const load = { pageBytes, depth, path, fileBytes: FILE_BYTES, seconds: SECONDS };
      const samples = await interleave(ROUNDS, {
        store: () => runOurs(load, "store"),
        client: () => runOurs(load, "sustained"),
      });
      for (const direction of directions) {
        const store = samples.store.map((rates) => rates[direction]);
        const client = samples.client.map((rates) => rates[direction]);
        const figures = `store ${formatRate(store, load)}, page client ${formatRate(client, load)}`;
        comparisons.push({
          name: nameOf(load, direction),
          figures,
          ratios: ratios(store, client),
          target: STORE_TARGET,
        });
      }
    }
    return comparisons;
  });
}
