// Shared by the tests in this folder.

import { openWorkload, type WorkloadOptions } from "./index.js";
import type { LoadJob, Tokenizer, WorkloadContext } from "./types.js";

export interface Take extends Partial<WorkloadContext> {
  nonce?: string;
}

/** A workload's first `count` jobs, or all of them if it ends sooner. */
export async function take(options: WorkloadOptions, count: number, given: Take = {}): Promise<LoadJob[]> {
  const { nonce = "", ...context } = given;
  const workload = await openWorkload(options, { seed: 1, overheadTokens: 0, ...context });
  const jobs: LoadJob[] = [];
  for await (const job of workload.jobs(nonce)) {
    jobs.push(job);
    if (jobs.length === count) break;
  }
  return jobs;
}

export function textOf(job: LoadJob, turn = 0): string {
  const { prompt } = job.turns[turn];
  if ("text" in prompt) return prompt.text;
  throw new Error("the prompt is not text");
}

export function wordsOf(job: LoadJob, turn = 0): string[] {
  return textOf(job, turn).split(" ");
}

export function sharedLength<T>(a: T[], b: T[]): number {
  const differs = a.findIndex((item, i) => item !== b[i]);
  return differs < 0 ? a.length : differs;
}

/** A tokenizer whose tokens are the pieces that `split` gives. */
export function fakeTokenizer(split: (text: string) => string[]): Tokenizer & { calls: number } {
  const ids = new Map<string, number>();
  return {
    calls: 0,
    async encode(text) {
      this.calls++;
      return split(text).map((piece) => {
        const id = ids.get(piece) ?? ids.size;
        ids.set(piece, id);
        return id;
      });
    },
  };
}

export function byWord(text: string): string[] {
  return text.match(/ ?\w+|[^\w]/g) ?? [];
}

export function jsonl(...rows: unknown[]): string {
  return rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}
