import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeStarterSuite } from "@llmkit/capture";
import type { RequestRecord } from "@llmkit/simulator";
import { inTempFolder, readJsonLines } from "../files.js";
import { type Comparison, median } from "../interleave.js";
import { pathOf, runCapture } from "./programs.js";

const MOST_MS = 2000;
const ROUNDS = 3;

const nowMs = (): number => Number(process.hrtime.bigint()) / 1e6;

/** The time in which the server had at least one request. */
function busyMs(log: string): number {
  const requests = readJsonLines<RequestRecord>(log);
  let [total, until] = [0, 0];
  for (const { receivedAtMs, tokenAtMs } of requests.sort((a, b) => a.receivedAtMs - b.receivedAtMs)) {
    const end = Math.max(until, tokenAtMs.at(-1) ?? receivedAtMs);
    total += end - Math.max(until, receivedAtMs);
    until = end;
  }
  return total;
}

/** For each experiment, the time in which its server was neither starting nor serving. */
async function overheads(folder: string): Promise<[string, number][]> {
  const suite = join(folder, "suite.yaml");
  await writeStarterSuite(suite, { from: "sglang" });
  // The idle probe's pauses are its measurement.
  appendFileSync(suite, "probes: {ttft-idle: {pause-scale: 0}}\n");
  const flags = ["--suite", suite, "--program", pathOf("timed-engine.mjs"), "--port", "0"];
  const beganMs = nowMs();
  const { verdict, experiments, failures } = await runCapture(folder, [
    ...flags,
    "--profile",
    "l4",
    "--set",
    "gpu-gib=0",
  ]);
  const endedMs = nowMs();
  if (verdict !== "passed") throw new Error(JSON.stringify(failures));

  const starts = experiments.map((_, index) =>
    JSON.parse(readFileSync(join(folder, `${index}.start`), "utf8")),
  );
  return experiments.map((name, index) => {
    // The command's own start counts against the first, and its report against the last.
    const before = index === 0 ? starts[0].startedAtMs - beganMs : 0;
    const untilNext = (starts[index + 1]?.startedAtMs ?? endedMs) - starts[index].readyAtMs;
    return [name, before + untilNext - busyMs(join(folder, `${index}.jsonl`))];
  });
}

export async function checkOverhead(): Promise<Comparison[]> {
  const rounds: [string, number][][] = [];
  while (rounds.length < ROUNDS) rounds.push(await inTempFolder(overheads));
  return rounds[0].map(([name], index) => {
    const times = rounds.map((round) => round[index][1]);
    const figures = `${median(times).toFixed(0)} of ${MOST_MS} ms allowed`;
    return { name, figures, ratios: times.map((ms) => MOST_MS / ms), target: 1 };
  });
}
