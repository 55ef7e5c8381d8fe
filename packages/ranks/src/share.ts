// How work and file names are dealt out to ranks.
import { extname } from "node:path";
import type { Place } from "./place.js";

type Part = Pick<Place, "rank" | "size">;

/** This rank's part of `total`. The first ranks take what is left over. */
export function shareOf(total: number, { rank, size }: Part): number {
  return total === Infinity ? total : Math.floor(total / size) + Number(rank < total % size);
}

/**
 * Deals numbered jobs to `slots` in turn, and the slots to the ranks. A rank with more slots so gets more jobs,
 * and all end at about the same time.
 */
export function dealJobs(
  rankInfo: Part,
  slots: number = rankInfo.size,
): { takes(job: number): boolean; countIn(jobs: number): number } {
  return {
    takes: (job) => (job % slots) % rankInfo.size === rankInfo.rank,
    countIn: (jobs) =>
      jobs === Infinity
        ? jobs
        : Math.floor(jobs / slots) * shareOf(slots, rankInfo) + shareOf(jobs % slots, rankInfo),
  };
}

/** Fills in `{rank}`, or else turns `run.json` into `run.rank3.json`. */
export function rankPath(path: string, rank: number): string {
  if (path.includes("{rank}")) return path.replaceAll("{rank}", String(rank));
  // Each process has streams of its own.
  if (/^\/(dev|proc)\/(?!shm\/)/.test(path)) return path;
  const extension = extname(path);
  return `${path.slice(0, path.length - extension.length)}.rank${rank}${extension}`;
}
