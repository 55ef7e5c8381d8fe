import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { formatBytes } from "@llmkit/core";
import { type Comparison, interleave, median, ratios } from "../interleave.js";
import { fioEngines, inScratchFolder, type Load, type Rates, runFio, runOurs } from "./programs.js";

const ROUNDS = 9;
const SECONDS = 1.5;
const [KIB, MIB, GIB] = [2 ** 10, 2 ** 20, 2 ** 30];
const directions = ["write", "read"] as const;

const loads = [
  { pageBytes: 16 * MIB, depth: 8, target: 0.95 },
  { pageBytes: MIB, depth: 16, target: 0.95 },
  { pageBytes: 64 * KIB, depth: 32, target: 0.95 },
  { pageBytes: 4 * KIB, depth: 32, target: 0.9 },
];

function show(pagesPerS: number[], { pageBytes }: Load): string {
  const rate = median(pagesPerS);
  return pageBytes > 4 * KIB ? `${((rate * pageBytes) / GIB).toFixed(2)} GiB/s` : `${Math.round(rate)} IOPS`;
}

function nameOf({ pageBytes, depth }: Load, direction: string): string {
  return `${direction} ${formatBytes(pageBytes)} x ${depth}`;
}

/** All on one file, so that its layout favours nobody. */
export function compareWithFio(): Promise<Comparison[]> {
  return inScratchFolder(async (folder) => {
    const path = join(folder, "pages.bin");
    await writeFile(path, "");
    const comparisons: Comparison[] = [];
    for (const { target, ...shape } of loads) {
      const load = { ...shape, path, fileBytes: 2 * GIB, seconds: SECONDS };
      // Ours goes first, and fills the file.
      const samples = await interleave<Rates>(ROUNDS, {
        ours: () => runOurs(load, "sustained"),
        ...Object.fromEntries(fioEngines.map((engine) => [engine, () => runFio(load, engine)])),
      });
      for (const direction of directions) {
        const of = (name: string): number[] => samples[name].map((rates) => rates[direction]);
        const [best] = fioEngines.toSorted((a, b) => median(of(b)) - median(of(a)));
        const figures = `${show(of("ours"), load)}, fio ${best} ${show(of(best), load)}`;
        comparisons.push({
          name: nameOf(load, direction),
          figures,
          ratios: ratios(of("ours"), of(best)),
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
      const load = { pageBytes, depth, path, fileBytes: 2 * GIB, seconds: SECONDS };
      const samples = await interleave(ROUNDS, {
        store: () => runOurs(load, "store"),
        client: () => runOurs(load, "sustained"),
      });
      for (const direction of directions) {
        const [store, client] = [samples.store, samples.client].map((runs) =>
          runs.map((rates) => rates[direction]),
        );
        const figures = `store ${show(store, load)}, page client ${show(client, load)}`;
        comparisons.push({
          name: nameOf(load, direction),
          figures,
          ratios: ratios(store, client),
          target: 0.85,
        });
      }
    }
    return comparisons;
  });
}
