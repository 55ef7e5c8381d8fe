// Times what capture-experiments itself adds to each experiment, beside the server's start and its requests.
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeStarterSuite } from "@llmkit/capture";
import { inTempFolder } from "../files.js";
import { type Comparison, median } from "../interleave.js";
import { pathOf, runCapture } from "./programs.js";

const ALLOWED_MS = 2000;
const ROUNDS = 3;

interface Overhead {
  name: string;
  ms: number;
}

const nowMs = (): number => Number(process.hrtime.bigint()) / 1e6;

/** For each experiment, the time in which its server was neither starting nor serving. */
async function overheads(folder: string): Promise<Overhead[]> {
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

  const servers = experiments.map((_, index) =>
    JSON.parse(readFileSync(join(folder, `${index}.times`), "utf8")),
  );
  return experiments.map((name, index) => {
    // The command's own start counts against the first, and its report against the last.
    const before = index === 0 ? servers[0].startedAtMs - beganMs : 0;
    const untilNext = (servers[index + 1]?.startedAtMs ?? endedMs) - servers[index].readyAtMs;
    return { name, ms: before + untilNext - servers[index].busyMs };
  });
}

export async function checkOverhead(): Promise<Comparison[]> {
  const rounds: Overhead[][] = [];
  while (rounds.length < ROUNDS) rounds.push(await inTempFolder(overheads));
  return rounds[0].map(({ name }, index) => {
    const times = rounds.map((round) => round[index].ms);
    const figures = `${median(times).toFixed(0)} of ${ALLOWED_MS} ms allowed`;
    return { name, figures, ratios: times.map((ms) => ALLOWED_MS / ms), target: 1 };
  });
}
