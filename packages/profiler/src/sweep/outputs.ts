// From the points that ended to the profile's files.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageOf } from "@llmkit/core";
import { type Warning, warningsFrom } from "@llmkit/results";
import { latencyName, THROUGHPUT } from "../methods/method.js";
import { doubtsAmong } from "../profile/doubts.js";
import { drawDecode, drawPrefill } from "../profile/plots.js";
import { type About, DATA_FILE, type DecodeTable, folders, type PrefillTable } from "../profile/tables.js";
import { holdsWholeProfile, writeTable } from "../profile/write.js";
import type { Point } from "./grid.js";
import type { Job } from "./job.js";
import type { Ended } from "./layout.js";
import type { ProfileResult } from "./run.js";

/** Dynamo's planner fits a cubic. */
const MIN_POINTS = 4;

export interface Swept {
  id: string;
  ended: Ended[];
  /** The warnings of one sweep that belong to none of its points. */
  warnings: Record<Point["kind"], Warning[]>;
  /** The run was cut short, or one of its sweeps has no point. */
  partial: boolean;
}

interface Destination {
  kind: Point["kind"];
  folder: string;
}

/** A partial run replaces no part of a whole profile, so that the two are never read together. */
export async function writeOutputs(job: Job, swept: Swept, result: ProfileResult): Promise<void> {
  const { workDir } = job.settings;
  const destinations = destinationsOf(job);
  const isWhole = await Promise.all(destinations.map(({ folder }) => holdsWholeProfile(folder)));
  if (swept.partial && isWhole.includes(true)) {
    const message = `the sweep did not finish, so ${resolve(workDir)} still holds the earlier profile`;
    result.warnings.push({ code: "kept", message });
    return;
  }
  for (const { kind, folder } of destinations) await writeSweep(job, swept, kind, folder, result);
}

function destinationsOf({ settings: { workDir, sweep } }: Job): Destination[] {
  const forPlanner = (kind: Point["kind"]): Destination => ({
    kind,
    folder: resolve(workDir, folders[kind]),
  });
  if (sweep === "both") return [forPlanner("prefill"), forPlanner("decode")];
  if (sweep === "prefill") return [forPlanner("prefill")];
  const own: Destination = { kind: "decode", folder: resolve(workDir) };
  // A plan reads the planner's folder first, so an earlier decode profile there would hide this one.
  const hasEarlier = existsSync(join(forPlanner("decode").folder, DATA_FILE));
  return hasEarlier ? [own, forPlanner("decode")] : [own];
}

async function writeSweep(
  job: Job,
  swept: Swept,
  kind: Point["kind"],
  folder: string,
  result: ProfileResult,
): Promise<void> {
  const own = swept.ended.filter((each) => each.point.kind === kind);
  const passed = own.filter((each) => each.case.complete);
  if (passed.length === 0) return;
  const fewPoints = warningsFrom({
    "few-points":
      passed.length < MIN_POINTS &&
      `the ${kind} profile has only ${passed.length} points, and Dynamo's planner needs more`,
  });
  result.warnings.push(...fewPoints);
  const doubts = doubtsAmong([
    ...job.warnings,
    ...swept.warnings[kind],
    ...own.flatMap((each) => each.warnings),
    ...fewPoints,
  ]);
  const { source, model, numGpus, hardware } = job.method.deployment;
  const about: About = {
    id: swept.id,
    source,
    method: job.settings.method,
    model,
    numGpus,
    attentionDpSize: job.limits.attentionDpSize,
    hardware,
    maxRunningRequests: result.profile.maxRunningRequests,
    kvLimits: kind === "decode" ? result.profile.kvLimits : undefined,
    partial: swept.partial,
    doubts: doubts.map(({ code }) => code),
    warnings: doubts,
  };
  const table = kind === "decode" ? decodeTable(passed, job.limits.maxKvTokens) : prefillTable(passed);
  const { written, warnings } = await writeTable(folder, table, about);
  result.warnings.push(...warnings);
  result.profile.files.push(written);
  result.profile.doubts = [...new Set([...result.profile.doubts, ...(about.doubts ?? [])])];
  try {
    const names = await ("z_itl" in table
      ? drawDecode(folder, table, about)
      : drawPrefill(folder, table, about));
    result.profile.files.push(...names.map((name) => join(folder, name)));
  } catch (error) {
    result.warnings.push({
      code: "plot-failed",
      message: `the ${kind} plots were not drawn: ${messageOf(error)}`,
    });
  }
}

const column = (passed: Ended[], metric: string): number[] =>
  passed.map((each) => each.case.metrics[metric].value);

function decodeTable(passed: Ended[], maxKvTokens: number): DecodeTable {
  const contexts = passed.map(({ point: { isl, osl } }) => isl + osl / 2);
  return {
    x_kv_usage: passed.map(({ point }, index) => (contexts[index] * point.concurrency) / maxKvTokens),
    y_context_length: contexts,
    z_itl: column(passed, latencyName.decode),
    z_thpt_per_gpu: column(passed, THROUGHPUT),
    max_kv_tokens: [maxKvTokens],
  };
}

function prefillTable(passed: Ended[]): PrefillTable {
  return {
    prefill_isl: passed.map(({ point }) => point.isl),
    prefill_ttft: column(passed, latencyName.prefill),
    prefill_thpt_per_gpu: column(passed, THROUGHPUT),
  };
}
