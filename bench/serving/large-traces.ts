// Measures the memory in which 1 GiB of each trace format is read, and in which an agent's sessions are replayed.
import { join } from "node:path";
import { GIB, MIB } from "@llmkit/core";
import { inTempFolder } from "../files.js";
import type { Comparison } from "../interleave.js";
import { checkPeak, watchMemory } from "../resident.js";
import { readServed, servingArgs } from "./programs.js";
import { withSimulator } from "./simulated.js";
import { traceWriters, writeRows } from "./trace-formats.js";

const MAX_BYTES = 300 * MIB;
const REPLAYED = { sessions: 64, concurrency: 32 };

const READER = `
const { openTrace } = await import(${JSON.stringify(import.meta.resolve("@llmkit/traces"))});
const trace = await openTrace(process.argv[1]);
let requests = 0;
for await (const _ of trace.requests()) requests++;
const { user, system } = process.cpuUsage();
console.log(JSON.stringify({ format: trace.format, requests, cpuS: (user + system) / 1e6 }));
`;

async function checkReading(file: string, format: string, requests: number): Promise<Comparison> {
  const watched = await watchMemory(["--input-type=module", "--eval", READER, file]);
  const read = JSON.parse(watched.stdout);
  if (read.format !== format || read.requests !== requests) {
    throw new Error(`${requests} requests of ${format} were read as ${watched.stdout}`);
  }
  const peak = checkPeak(`reading 1 GiB of ${format}`, watched, MAX_BYTES);
  return { ...peak, figures: `${peak.figures}; ${requests} requests in ${read.cpuS.toFixed(0)} CPU-s` };
}

async function checkReplay(file: string): Promise<Comparison> {
  const flags = {
    "dataset-path": file,
    "num-prompts": REPLAYED.sessions,
    "max-concurrency": REPLAYED.concurrency,
  };
  const watched = await withSimulator(
    { ttftMs: 0, tpotMs: 0, prefixCache: false, contextLength: 200_000 },
    (url) => watchMemory(servingArgs(url, flags)),
  );
  const completed = readServed(watched.stdout).metric("completed");
  const expected = REPLAYED.sessions * traceWriters.weka.row(0).requests;
  if (completed !== expected) throw new Error(`${completed} requests were completed, not ${expected}`);
  return checkPeak(`replaying ${REPLAYED.concurrency} sessions at once from 1 GiB`, watched, MAX_BYTES);
}

export function checkFormat(format: string): Promise<Comparison[]> {
  return inTempFolder(async (folder) => {
    const file = join(folder, "trace");
    const reading = await checkReading(file, format, writeRows(file, traceWriters[format], GIB));
    return format === "weka" ? [reading, await checkReplay(file)] : [reading];
  });
}

export async function checkLargeTraces(): Promise<Comparison[]> {
  const comparisons: Comparison[] = [];
  for (const format of Object.keys(traceWriters)) comparisons.push(...(await checkFormat(format)));
  return comparisons;
}
