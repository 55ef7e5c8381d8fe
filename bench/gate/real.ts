import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compareResults, gateOutcome } from "@llmkit/results";
import { documentWith } from "../../test/documents.js";
import { inTempFolder } from "../files.js";
import { type Comparison, median } from "../interleave.js";
import { type Measure, outcomeShares, rowOf, type Trial, trialOf } from "./rules.js";

const llmkit = fileURLToPath(new URL("../../apps/llmkit/dist/bin.js", import.meta.url));

function timeOf(program: string, args: string[]): number {
  const start = performance.now();
  execFileSync(program, args);
  return performance.now() - start;
}

async function trialsOf(count: number, measure: Measure, metric: string): Promise<Trial[]> {
  const trials: Trial[] = [];
  for (let seed = 1; seed <= count; seed++) trials.push(await trialOf(measure, seed, metric));
  return trials;
}

/** `timeFor` runs a command whose work grows with `size`. */
async function rowsFor(name: string, size: number, timeFor: (size: number) => number): Promise<Comparison[]> {
  // Starting the command is part of its time, so 10% more work would be less than 10% slower.
  const startShare = median(Array.from({ length: 50 }, () => timeFor(0) / timeFor(size)));
  const slowerBy =
    (slowdown: number): Measure =>
    async (side) => {
      const extra = side === "new" ? (slowdown * size) / (1 - startShare) : 0;
      return documentWith({ time_ms: [timeFor(size + Math.round(extra))] });
    };
  return [
    rowOf(name, await trialsOf(100, slowerBy(0), "time_ms"), "equal"),
    rowOf(`${name}, 10% slower`, await trialsOf(100, slowerBy(0.1), "time_ms"), "slower"),
  ];
}

export function gateAwk(): Promise<Comparison[]> {
  return rowsFor("an awk loop", 1_000_000, (count) =>
    timeOf("awk", [`BEGIN { for (i = 0; i < ${count}; i++) sum += i }`]),
  );
}

/** A hash waits on its own last step, so a neighbour on the same core disturbs it less. */
export function gateMd5(): Promise<Comparison[]> {
  return inTempFolder((folder) =>
    rowsFor("md5sum", 20_000_000, (bytes) => {
      const file = join(folder, String(bytes));
      if (!existsSync(file)) writeFileSync(file, Buffer.alloc(bytes));
      return timeOf("md5sum", [file]);
    }),
  );
}

export function gateBenchExpert(): Promise<Comparison[]> {
  const flags = "--hidden-size 1024 --intermediate-size 1024 --num-requests 20 --repeat 3";
  return equalBenchmarks("bench-expert", flags, "latency_p50_ms");
}

/** With this few requests, each p99 is little more than the slowest request. */
export function gateBenchServing(): Promise<Comparison[]> {
  const flags =
    "--simulate --random-input-len 64 --random-output-len 16 --num-prompts 16 --max-concurrency 8 --repeat 3";
  return equalBenchmarks("bench-serving", flags, "ttft_p50_ms");
}

/** Each pair of runs is also a trial for `compare`, which sees only their repeats. */
async function equalBenchmarks(tool: string, flags: string, metric: string): Promise<Comparison[]> {
  const args = [llmkit, tool, ...flags.split(" "), "--json"];
  const measure: Measure = async () =>
    JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8", stdio: "pipe" }));
  const trials = await trialsOf(20, measure, metric);
  const outcomes = trials.flatMap(({ documents }) =>
    documents.base.map((base, at) => gateOutcome(compareResults(base, documents.new[at]).comparison)),
  );
  const { text, passed } = outcomeShares(outcomes);
  return [
    rowOf(tool, trials, "equal"),
    { name: `compare on two equal runs, ${outcomes.length} times`, figures: text, ratios: [passed] },
  ];
}
