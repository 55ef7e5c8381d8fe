// Has tune-serving find what throttles a real SGLang or vLLM on a CPU. The server may run one request at a time, under
// a load of eight. The space has that limit's flag, and the prefill step's, which holds nothing back here.
import { findLaunchableEngine } from "@llmkit/engines";
import { describeFlags, tuneServing } from "@llmkit/tuner";
import { enginesFolder } from "../../test/engines.js";
import { tinyFolder } from "../../test/peers.js";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";

const CONCURRENCY = 8;
/** A start takes about a minute here, so the search is kept small. */
const MAX_LAUNCHES = 12;

const SMALL_MEMORY = {
  sglang: ["--context-length", "2048", "--max-total-tokens", "16384", "--enable-metrics"],
  vllm: ["--max-model-len", "2048", "--kv-cache-memory-bytes", "64M"],
};

export async function findThrottle(engine: keyof typeof SMALL_MEMORY): Promise<Comparison[]> {
  const { running = "", prefill = "" } = findLaunchableEngine(engine).limitSettings ?? {};
  const { tuning, error } = await inTempFolder((workDir) =>
    tuneServing({
      engine,
      program: `${enginesFolder}/${engine}`,
      model: tinyFolder,
      serverArgs: [...SMALL_MEMORY[engine], running, "1"],
      vary: [`${running}=1..${CONCURRENCY}x2`, `${prefill}=256..2048x2`],
      maxConcurrency: CONCURRENCY,
      durationMs: 12_000,
      randomInputLen: 64,
      randomOutputLen: 32,
      randomRangeRatio: 0.5,
      ttftMs: 5000,
      tpotMs: 500,
      maxLaunches: MAX_LAUNCHES,
      workDir,
    }),
  );
  const { answer, best, confirmation, trials } = tuning;
  if (!answer || !best || !confirmation) throw new Error(error?.message ?? "the defaults did not start");

  const { limit } = trials[0];
  const { bestScore, defaultsScore, difference } = confirmation;
  const interval = `${difference.low.toFixed(1)} to ${difference.high.toFixed(1)}`;
  return [
    {
      name: "names the limit",
      figures: limit?.message ?? "none",
      ratios: [limit?.setting === running ? 1 : 0],
      target: 1,
    },
    {
      name: "lifts it",
      figures: `${describeFlags(best.flags)} in ${trials.length} launches`,
      ratios: [Number(best.flags[running.slice("--".length)]) / CONCURRENCY],
      target: 1,
    },
    {
      name: "proves the gain",
      figures: `${answer.verdict}: ${defaultsScore.toFixed(1)} to ${bestScore.toFixed(1)} requests/s, a rise of ${interval}`,
      ratios: [1 + difference.low / defaultsScore],
      target: 1,
    },
  ];
}
