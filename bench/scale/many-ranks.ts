// Checks the time and the memory that `llmkit merge` needs for the results of a thousand ranks.
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { formatBytes } from "@llmkit/core";
import { formatResult, loadResult, type ResultDocument } from "@llmkit/results";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { checkCommand, llmkit } from "./limits.js";

const RANKS = 1000;
const LOAD =
  "--simulate --duration 4 --num-prompts 10000 --random-input-len 256 --random-output-len 32 --repeat 3";

export async function checkManyRanks(): Promise<Comparison[]> {
  return [...(await checkRun("one case", "128")), ...(await checkRun("four cases", "2,8,32,128"))];
}

/** Merges copies of the two ranks of a real run. */
function checkRun(name: string, concurrency: string): Promise<Comparison[]> {
  return inTempFolder(async (folder) => {
    const flags = `${LOAD} --max-concurrency ${concurrency} --world-size 2 --output run.json`.split(" ");
    const real = await Promise.all(
      [0, 1].map(async (rank) => {
        const args = [llmkit, "bench-serving", ...flags, "--rank", String(rank)];
        await promisify(execFile)(process.execPath, args, {
          cwd: folder,
          env: { ...process.env, INIT_CWD: folder },
        });
        return loadResult(join(folder, `run.rank${rank}.json`));
      }),
    );
    const inputs = join(folder, "ranks");
    const output = join(folder, "merged.json");
    mkdirSync(inputs);
    let bytes = 0;
    for (let rank = 0; rank < RANKS; rank++) {
      const text = formatResult({ ...real[rank % 2], rank, worldSize: RANKS });
      writeFileSync(join(inputs, `${rank}.json`), text);
      bytes += text.length;
    }
    const rows = await checkCommand(
      `${RANKS} ranks of ${name}`,
      ["merge", inputs, "-o", output],
      () => `${formatBytes(bytes)} in`,
    );
    const mergedCount = completedIn(await loadResult(output));
    const expectedCount = ((completedIn(real[0]) + completedIn(real[1])) * RANKS) / 2;
    if (mergedCount !== expectedCount) throw new Error(`the merged count of ${mergedCount} is wrong`);
    return rows;
  });
}

function completedIn({ cases }: ResultDocument): number {
  return cases[0].metrics.completed.value;
}
