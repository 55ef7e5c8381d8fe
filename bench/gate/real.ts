import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { compareResults } from "@llmkit/results";
import { documentWith } from "../../test/documents.js";
import type { Comparison } from "../interleave.js";
import { type Measure, percent, rowOf, type Trial, trialOf } from "./rules.js";

const llmkit = fileURLToPath(new URL("../../apps/llmkit/dist/bin.js", import.meta.url));
const LOOPS = 1_000_000;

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

export async function gateRealCommands(): Promise<Comparison[]> {
  const loop =
    (slowdown: number): Measure =>
    async (side) => {
      const count = Math.round(side === "new" ? LOOPS * slowdown : LOOPS);
      return documentWith({
        time_ms: [timeOf("awk", [`BEGIN { for (i = 0; i < ${count}; i++) sum += i }`])],
      });
    };
  return [
    rowOf("an awk loop", await trialsOf(100, loop(1), "time_ms"), "equal"),
    rowOf("an awk loop", await trialsOf(50, loop(1.1), "time_ms"), "slower"),
  ];
}

/** Each pair of runs is also a trial for `compare`, which sees only their repeats. */
export async function gateBenchExpert(): Promise<Comparison[]> {
  const flags = "--hidden-size 1024 --intermediate-size 1024 --num-requests 20 --repeat 3 --json";
  const measure: Measure = async () =>
    JSON.parse(
      execFileSync(process.execPath, [llmkit, "bench-expert", ...flags.split(" ")], {
        encoding: "utf8",
        stdio: "pipe",
      }),
    );
  const trials = await trialsOf(20, measure, "latency_p50_ms");
  const alarms = trials.flatMap(({ documents }) =>
    documents.base.map((base, at) =>
      compareResults(base, documents.new[at]).comparison.cases[0].metrics.some(
        ({ primary, verdict }) => primary && (verdict === "worse" || verdict === "better"),
      ),
    ),
  );
  const share = alarms.filter(Boolean).length / alarms.length;
  return [
    rowOf("bench-expert", trials, "equal"),
    {
      name: `compare on two runs: false alarms in ${alarms.length}`,
      figures: percent(share),
      ratios: [1 - share],
      target: 0.95,
    },
  ];
}
