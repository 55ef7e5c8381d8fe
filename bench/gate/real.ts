// The gate's false alarms and catches on real commands, with this machine's own noise.
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compareResults, gateOutcome } from "@llmkit/results";
import { documentWith } from "../../test/documents.js";
import { inTempFolder } from "../files.js";
import { type Comparison, median } from "../interleave.js";
import { caughtRow, falseAlarmRow, outcomeShares } from "./rows.js";
import { type GateTrial, type Measure, runTrials } from "./trial.js";

const llmkit = fileURLToPath(new URL("../../apps/llmkit/dist/bin.js", import.meta.url));

const COMMAND_TRIALS = 100;
// A benchmark takes far longer to run than those commands do.
const BENCHMARK_TRIALS = 20;
const START_UP_SAMPLES = 50;

export function gateAwk(): Promise<Comparison[]> {
  return commandRows("an awk loop", 1_000_000, (count) =>
    wallTimeMsOf("awk", [`BEGIN { for (i = 0; i < ${count}; i++) sum += i }`]),
  );
}

/** A hash waits on its own last step, so a neighbour on the same core disturbs it less than it does the awk loop. */
export function gateMd5(): Promise<Comparison[]> {
  return inTempFolder((folder) =>
    commandRows("md5sum", 20_000_000, (bytes) => {
      const file = join(folder, String(bytes));
      if (!existsSync(file)) writeFileSync(file, Buffer.alloc(bytes));
      return wallTimeMsOf("md5sum", [file]);
    }),
  );
}

export function gateBenchExpert(): Promise<Comparison[]> {
  const flags = "--hidden-size 1024 --intermediate-size 1024 --num-requests 20 --repeat 3";
  return equalBenchmarkRows("bench-expert", flags, "latency_p50_ms");
}

/** With this few requests, each p99 is little more than the slowest request. */
export function gateBenchServing(): Promise<Comparison[]> {
  const flags =
    "--simulate --random-input-len 64 --random-output-len 16 --num-prompts 16 --max-concurrency 8 --repeat 3";
  return equalBenchmarkRows("bench-serving", flags, "ttft_p50_ms");
}

function wallTimeMsOf(program: string, args: string[]): number {
  const start = performance.now();
  execFileSync(program, args);
  return performance.now() - start;
}

/** `timeMsFor` runs a command whose work grows with its argument. The base always runs it with `size`. */
async function commandRows(
  name: string,
  size: number,
  timeMsFor: (size: number) => number,
): Promise<Comparison[]> {
  // Starting the command is part of its time, so 10% more work would make it less than 10% slower.
  const startUpShare = median(Array.from({ length: START_UP_SAMPLES }, () => timeMsFor(0) / timeMsFor(size)));
  const trialsSlowerBy = (slowdown: number): Promise<GateTrial[]> => {
    const newSize = size + Math.round((slowdown * size) / (1 - startUpShare));
    const measure: Measure = async (side) =>
      documentWith({ time_ms: [timeMsFor(side === "new" ? newSize : size)] });
    return runTrials(COMMAND_TRIALS, "time_ms", () => measure);
  };
  return [
    falseAlarmRow(name, await trialsSlowerBy(0)),
    caughtRow(`${name}, 10% slower`, await trialsSlowerBy(0.1)),
  ];
}

async function equalBenchmarkRows(tool: string, flags: string, metric: string): Promise<Comparison[]> {
  const args = [llmkit, tool, ...flags.split(" "), "--json"];
  const measure: Measure = async () =>
    JSON.parse(execFileSync(process.execPath, args, { encoding: "utf8", stdio: "pipe" }));
  const trials = await runTrials(BENCHMARK_TRIALS, metric, () => measure);

  // Each pair of runs is also a trial for `compare`, which sees only the repeats within those two runs.
  const outcomes = trials.flatMap(({ documents }) =>
    documents.base.map((base, pair) => gateOutcome(compareResults(base, documents.new[pair]).comparison)),
  );
  const { text, passed } = outcomeShares(outcomes);
  return [
    falseAlarmRow(tool, trials),
    { name: `compare on two equal runs, ${outcomes.length} times`, figures: text, ratios: [passed] },
  ];
}
