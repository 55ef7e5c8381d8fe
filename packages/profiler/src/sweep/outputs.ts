// Writes the profile's files from the points that ended.
import { resolve } from "node:path";
import { messageOf } from "@llmkit/core";
import type { ProfileResult, Warning } from "@llmkit/results";
import { LATENCY_METRICS, THROUGHPUT_METRIC } from "../methods/method.js";
import { onePerCode } from "../profile/doubts.js";
import { drawDecode, drawPrefill } from "../profile/plots.js";
import {
  type DecodeTable,
  PLANNER_FOLDERS,
  type PrefillTable,
  type ProfileMetadata,
} from "../profile/tables.js";
import { holdsWholeProfile, writeTable } from "../profile/write.js";
import type { SweepPoint } from "./grid.js";
import type { EndedPoint } from "./layout.js";
import type { Sweep } from "./open.js";

/** Dynamo's planner fits a cubic, which needs four points. */
const MIN_POINTS = 4;

export interface SweepOutcome {
  id: string;
  ended: EndedPoint[];
  /** The warnings of the decode sweep that belong to none of its points. */
  decodeWarnings: Warning[];
  /** The run was cut short, or one of its sweeps has no point. */
  partial: boolean;
}

interface Destination {
  kind: SweepPoint["kind"];
  folder: string;
}

/** Adds the files, and any warnings about them, to `result`. */
export async function writeOutputs(
  sweep: Sweep,
  outcome: SweepOutcome,
  result: ProfileResult,
): Promise<void> {
  const destinations = destinationsOf(sweep);
  const holdWhole = await Promise.all(destinations.map(({ folder }) => holdsWholeProfile(folder)));
  // A partial run replaces no part of a whole profile, so that the two are never read together.
  if (outcome.partial && holdWhole.includes(true)) {
    const message = `the sweep did not finish, so ${resolve(sweep.settings.workDir)} still holds the earlier profile`;
    result.warnings.push({ code: "kept", severity: "note", message });
    return;
  }
  for (const destination of destinations) await writeProfile(sweep, outcome, destination, result);
}

function destinationsOf({ settings: { workDir, sweep } }: Sweep): Destination[] {
  const prefill: Destination = { kind: "prefill", folder: resolve(workDir, PLANNER_FOLDERS.prefill) };
  const decode: Destination = { kind: "decode", folder: resolve(workDir, PLANNER_FOLDERS.decode) };
  if (sweep === "both") return [prefill, decode];
  if (sweep === "prefill") return [prefill];
  const inWorkDir: Destination = { kind: "decode", folder: resolve(workDir) };
  // Dynamo's planner reads only its own folder, and programs that follow its older script only the work folder.
  return [inWorkDir, decode];
}

async function writeProfile(
  sweep: Sweep,
  outcome: SweepOutcome,
  { kind, folder }: Destination,
  result: ProfileResult,
): Promise<void> {
  const ended = outcome.ended.filter(({ point }) => point.kind === kind);
  const passed = ended.filter((each) => each.case.complete);
  if (passed.length === 0) return;
  const fewPoints = fewPointsWarnings(kind, passed.length);
  result.warnings.push(...fewPoints);

  const { deployment } = sweep.method;
  // The profile keeps every warning about its figures, whatever the severity. It needs none about its files, nor
  // about a narrowed grid, since a plan beyond the grid has a warning of its own.
  const doubts = onePerCode([
    ...deployment.warnings,
    ...(kind === "decode" ? outcome.decodeWarnings : []),
    ...ended.flatMap((each) => each.warnings),
    ...fewPoints,
  ]);
  const doubtCodes = doubts.map(({ code }) => code);
  const metadata: ProfileMetadata = {
    id: outcome.id,
    source: deployment.source,
    method: sweep.settings.method,
    model: deployment.model,
    numGpus: deployment.numGpus,
    attentionDpSize: sweep.limits.attentionDpSize,
    hardware: deployment.hardware,
    maxRunningRequests: result.profile.maxRunningRequests,
    kvLimits: kind === "decode" ? result.profile.kvLimits : undefined,
    partial: outcome.partial,
    doubts: doubtCodes,
    warnings: doubts,
  };
  const table = kind === "decode" ? decodeTable(passed, sweep.limits.maxKvTokens) : prefillTable(passed);
  const { path, warnings } = await writeTable(folder, table, metadata);
  result.warnings.push(...warnings);
  result.profile.files.push(path);
  result.profile.doubts = [...new Set([...result.profile.doubts, ...doubtCodes])];

  try {
    const plots =
      "z_itl" in table
        ? await drawDecode(folder, table, metadata)
        : await drawPrefill(folder, table, metadata);
    result.profile.files.push(...plots);
  } catch (error) {
    const message = `the ${kind} plots were not drawn: ${messageOf(error)}`;
    result.warnings.push({ code: "plot-failed", severity: "note", message });
  }
}

function fewPointsWarnings(kind: SweepPoint["kind"], count: number): Warning[] {
  if (count >= MIN_POINTS) return [];
  const message = `the ${kind} profile has only ${count} points, and Dynamo's planner needs more`;
  return [{ code: "few-points", severity: "note", message }];
}

function decodeTable(passed: EndedPoint[], maxKvTokens: number): DecodeTable {
  const meanContexts = passed.map(({ point: { isl, osl } }) => isl + osl / 2);
  return {
    x_kv_usage: passed.map(({ point }, index) => (meanContexts[index] * point.concurrency) / maxKvTokens),
    y_context_length: meanContexts,
    z_itl: metricColumn(passed, LATENCY_METRICS.decode),
    z_thpt_per_gpu: metricColumn(passed, THROUGHPUT_METRIC),
    max_kv_tokens: [maxKvTokens],
  };
}

function prefillTable(passed: EndedPoint[]): PrefillTable {
  return {
    prefill_isl: passed.map(({ point }) => point.isl),
    prefill_ttft: metricColumn(passed, LATENCY_METRICS.prefill),
    prefill_thpt_per_gpu: metricColumn(passed, THROUGHPUT_METRIC),
  };
}

function metricColumn(passed: EndedPoint[], metric: string): number[] {
  return passed.map((each) => each.case.metrics[metric].value);
}
