// Measures how soon bench-serving sends its first request, and whether its memory stays bounded under large loads.

import { join } from "node:path";
import { GIB, MIB } from "@llmkit/core";
import type { SimulatorOptions } from "@llmkit/simulator";
import { inTempFolder } from "../files.js";
import { type Comparison, median } from "../interleave.js";
import { checkFlat, checkPeak, type Watched, watchMemory } from "../resident.js";
import { type Flags, readServed, servingArgs } from "./programs.js";
import { type BothSides, PACED, recordBothSides, withSimulator } from "./simulated.js";
import { writeTrace } from "./trace.js";

const MAX_START_MS = 500;
const MAX_BYTES = 300 * MIB;
const STARTS = 5;
const STREAMS = 2000;
const INSTANT: SimulatorOptions = { ttftMs: 0, tpotMs: 0, prefixCache: false };

async function checkStart(): Promise<Comparison[]> {
  const runs: BothSides[] = [];
  // The default load, 1,000 prompts of up to 1,024 tokens at once, with short replies.
  const flags = { "random-input-len": 1024, "random-range-ratio": 0, "random-output-len": 2 };
  while (runs.length < STARTS) runs.push(await recordBothSides(flags));
  const until = (name: string, arrivalOf: (run: BothSides) => number): Comparison => {
    const times = runs.map((run) => arrivalOf(run) - run.startedAtMs);
    const figures = `${median(times).toFixed(0)} of ${MAX_START_MS} ms allowed`;
    return { name, figures, ratios: times.map((ms) => MAX_START_MS / ms), target: 1 };
  };
  return [
    until("start to first request", ({ log }) => log[0].receivedAtMs),
    until("start to first timed request", ({ pairs }) => pairs[0].server.receivedAtMs),
  ];
}

/** `expected` holds metrics that show that the load was the one meant. */
async function watch(
  simulator: SimulatorOptions,
  flags: Flags,
  expected: Record<string, number>,
): Promise<Watched> {
  const watched = await withSimulator(simulator, (url) => watchMemory(servingArgs(url, flags)));
  const { metric } = readServed(watched.stdout);
  for (const [name, value] of Object.entries(expected)) {
    if (metric(name) !== value) throw new Error(`${name} was ${metric(name)}, not ${value}`);
  }
  return watched;
}

export async function checkFootprint(): Promise<Comparison[]> {
  const start = await checkStart();
  const streams = await watch(
    PACED,
    {
      "max-concurrency": STREAMS,
      "num-prompts": 2 * STREAMS,
      "random-input-len": 1024,
      "random-output-len": 256,
    },
    { completed: 2 * STREAMS, peak_concurrency: STREAMS },
  );
  const million = await watch(
    INSTANT,
    { "max-concurrency": 64, "num-prompts": 1e6, "random-output-len": 2 },
    { completed: 1e6 },
  );
  const trace = await inTempFolder((folder) => {
    const file = join(folder, "trace.jsonl");
    const completed = writeTrace(file, GIB);
    return watch(
      INSTANT,
      { "dataset-path": file, "trace-block-size": 1, "max-concurrency": 64 },
      { completed },
    );
  });
  return [
    ...start,
    checkPeak("peak at 2,000 streams", streams, MAX_BYTES),
    checkFlat("flat over a million requests", million),
    checkFlat("flat over a 1 GiB trace", trace),
    checkPeak("peak over a 1 GiB trace", trace, MAX_BYTES),
  ];
}
