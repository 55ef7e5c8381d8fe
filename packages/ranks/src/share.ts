// How work and file names are dealt out to ranks.
import { extname } from "node:path";
import type { RankInfo } from "./types.js";

export type RankOfSize = Pick<RankInfo, "rank" | "size">;

export interface DealtJobs {
  /** Whether the job with this number is this rank's. */
  takes(job: number): boolean;
  /** How many of the first `jobs` jobs are this rank's. */
  countIn(jobs: number): number;
}

/** This rank's part of `total`. The first ranks each take one more, until the remainder is used up. */
export function shareOf(total: number, { rank, size }: RankOfSize): number {
  if (total === Infinity) return total;
  const extra = rank < total % size ? 1 : 0;
  return Math.floor(total / size) + extra;
}

/**
 * Deals numbered jobs to `slots` in turn, and the slots to the ranks. A slot is one unit of concurrency, so a rank
 * with more slots gets more jobs, and all ranks end at about the same time.
 */
export function dealJobs(rankInfo: RankOfSize, slots: number = rankInfo.size): DealtJobs {
  return {
    takes: (job) => (job % slots) % rankInfo.size === rankInfo.rank,
    countIn(jobs) {
      if (jobs === Infinity) return jobs;
      const fullTurns = Math.floor(jobs / slots);
      return fullTurns * shareOf(slots, rankInfo) + shareOf(jobs % slots, rankInfo);
    },
  };
}

/** Fills in `{rank}`, or else turns `run.json` into `run.rank3.json`. */
export function rankPath(path: string, rank: number): string {
  if (path.includes("{rank}")) return path.replaceAll("{rank}", String(rank));
  // A path such as /dev/stdout already means a different file in each process.
  if (/^\/(dev|proc)\/(?!shm\/)/.test(path)) return path;
  const extension = extname(path);
  return `${path.slice(0, path.length - extension.length)}.rank${rank}${extension}`;
}
