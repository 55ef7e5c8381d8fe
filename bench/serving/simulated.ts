import { join } from "node:path";
import type { RequestRecord } from "@llmkit/load";
import { type RequestRecord as Logged, type SimulatorOptions, spawnSimulator } from "@llmkit/simulator";
import { inTempFolder, readJsonLines } from "../files.js";
import { type Flags, runServing, type Served } from "./programs.js";

/** 50 tokens a second in each stream. */
export const PACED = { ttftMs: 20, tpotMs: 20 } as const;

export async function withSimulator<Value>(
  options: SimulatorOptions,
  use: (url: string) => Promise<Value>,
): Promise<Value> {
  const simulator = await spawnSimulator(options);
  try {
    return await use(simulator.url);
  } finally {
    await simulator.close();
  }
}

/** Gives the simulator's log too, in order of arrival. */
export function withLog<Value>(
  options: SimulatorOptions,
  use: (url: string, folder: string) => Promise<Value>,
): Promise<[Value, Logged[]]> {
  return inTempFolder(async (folder) => {
    const logFile = join(folder, "simulator.jsonl");
    const value = await withSimulator({ ...options, logFile }, (url) => use(url, folder));
    return [value, readJsonLines<Logged>(logFile).sort((a, b) => a.receivedAtMs - b.receivedAtMs)];
  });
}

export interface BothSides {
  served: Served;
  /** On the log's clock, just before the command was started. */
  startedAtMs: number;
  log: Logged[];
  /** The timed requests that succeeded, in order of arrival. */
  pairs: { client: RequestRecord; server: Logged }[];
}

/** Runs bench-serving against a new paced simulator, and matches its records with the log. */
export async function recordBothSides(flags: Flags): Promise<BothSides> {
  const [{ records, ...run }, log] = await withLog(PACED, async (url, folder) => {
    const file = join(folder, "records.jsonl");
    const startedAtMs = Number(process.hrtime.bigint()) / 1e6;
    const served = await runServing(url, { ...flags, records: file });
    return { served, startedAtMs, records: readJsonLines<RequestRecord>(file) };
  });
  const byId = new Map(records.filter(({ failure }) => !failure).map((record) => [record.id, record]));
  const pairs = log.flatMap((server) => {
    const client = byId.get(server.requestId ?? "");
    return client ? [{ client, server }] : [];
  });
  if (pairs.length === 0 || pairs.length !== byId.size) {
    throw new Error(`the simulator logged ${pairs.length} of ${byId.size} successful requests`);
  }
  return { ...run, log, pairs };
}
