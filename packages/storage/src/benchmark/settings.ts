import type { RankInfo } from "@llmkit/ranks";
import { checkIoOptions } from "../client/open.js";
import { among, badOption, checkDepth, MIB, whole } from "../limits.js";
import { type StorageBenchmarkOptions, type Workload, workloads } from "./options.js";
import { ownJobs } from "./share.js";

const MAX_CASES = 1000;

const original = {
  sizeBytes: 2 ** 40,
  pageBytes: 16 * MIB,
  entries: 8,
  numjobs: 16,
  warmup: 50,
  iterations: 100,
};

/** The options that can be sent to another process. */
export type Request = Omit<StorageBenchmarkOptions, "signal" | "onProgress" | "onCase" | "ranks">;

type Lists = "pageBytes" | "entries" | "numjobs" | "tokensPerPage";
type Filled =
  "timeoutMs" | "durationMs" | "readPercent" | "verifyPercent" | "promptTokens" | "seed" | "repeat";

/** A checked request. What is still undefined is left to the planner. */
export type Settings = Omit<Request, Lists | Filled | "workload"> &
  Record<Filled, number> &
  Partial<Record<Lists, number[]>> & { path: string; workload: Workload[]; rankInfo?: RankInfo };

export function checkRequest(request: Request, rankInfo?: RankInfo): Settings {
  const given = Object.fromEntries(
    Object.entries(request).filter(([, value]) => value !== undefined),
  ) as Request;
  if (given.preset !== undefined) among("preset", given.preset, ["original"]);
  const preset = given.preset && {
    ...original,
    pageBytes: given.model === undefined ? original.pageBytes : undefined,
  };
  const options = { ...preset, ...given };
  const list = (name: Lists): number[] | undefined =>
    listOf(name, options[name])?.map((value) => whole(name, value));
  const one = (name: Filled, fallback: number): number => whole(name, options[name] ?? fallback);
  for (const name of ["sizeBytes", "warmup", "iterations", "tensorParallel"] as const) {
    if (options[name] !== undefined) whole(name, options[name]);
  }
  const settings: Settings = {
    ...options,
    path: options.path ?? ".",
    workload: listOf("workload", options.workload)?.map((name) => among("workload", name, workloads)) ?? [
      "rounds",
    ],
    pageBytes: list("pageBytes"),
    entries: list("entries"),
    numjobs: list("numjobs"),
    tokensPerPage: list("tokensPerPage"),
    timeoutMs: checkIoOptions({ engine: options.engine, timeoutMs: options.timeoutMs }).timeoutMs,
    durationMs: one("durationMs", 5000),
    readPercent: one("readPercent", 70),
    verifyPercent: one("verifyPercent", 100),
    promptTokens: one("promptTokens", 8192),
    seed: one("seed", 1),
    repeat: one("repeat", 1),
  };
  if (rankInfo) {
    settings.numjobs = settings.numjobs?.map((numjobs) => ownJobs(numjobs, rankInfo));
    settings.sizeBytes &&= Math.floor(settings.sizeBytes / rankInfo.size);
    // With the depth fixed, no rank lowers its own to suit its memory or its speed.
    Object.assign(settings, depthLists(settings), { rankInfo });
  }
  const depths = depthLists(settings);
  checkDepth(Math.max(...depths.entries), Math.max(...depths.numjobs));
  const { workload, pageBytes, tokensPerPage, entries, numjobs } = settings;
  const cases = [workload, pageBytes, tokensPerPage, entries, numjobs].reduce(
    (n, each) => n * (each?.length ?? 1),
    1,
  );
  if (cases > MAX_CASES)
    throw badOption("entries", `is in lists that make ${cases} cases; the limit is ${MAX_CASES}`);
  checkUnused(given, workload);
  return settings;
}

/** The entries and jobs to run, before the planner shrinks those that the user left open. */
export function depthLists({ entries, numjobs }: Settings): { entries: number[]; numjobs: number[] } {
  return { entries: entries ?? [8], numjobs: numjobs ?? [entries ? 1 : 4] };
}

function listOf<Value>(name: string, given: Value | readonly Value[] | undefined): Value[] | undefined {
  if (given === undefined) return undefined;
  const values = [...new Set([given].flat() as Value[])];
  if (values.length === 0 || values.length > MAX_CASES)
    throw badOption(name, `must have 1 to ${MAX_CASES} values`);
  return values;
}

/** An option that would change nothing is a misunderstanding, and the figures would be taken for something else. */
function checkUnused(given: Request, chosen: Workload[]): void {
  const only = (names: (keyof Request)[], applies: boolean, where: string): void => {
    const unused = applies ? undefined : names.find((name) => name in given);
    if (unused) throw badOption(unused, `applies only ${where}`);
  };
  const hasModel = given.model !== undefined;
  only(["tokensPerPage", "kvDtype", "tensorParallel", "promptTokens"], hasModel, "with a model");
  only(["pageBytes"], !hasModel, "without a model, whose tokens decide the page size");
  only(["iterations"], chosen.includes("rounds"), "to the rounds workload");
  only(
    ["durationMs"],
    chosen.some((name) => name !== "rounds"),
    "to the sustained, mixed and store workloads",
  );
  only(["readPercent"], chosen.includes("mixed"), "to the mixed workload");
  only(["checksums"], chosen.includes("store"), "to the store workload");
}
