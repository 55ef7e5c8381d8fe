// Reads the measured loads that calibrate an estimate from bench-serving's results.
import { basename } from "node:path";
import { isObject } from "@llmkit/core";
import { type ServerSettings, sizedEngineNames } from "@llmkit/engines";
import {
  type Case,
  findResultFiles,
  loadAnyResult,
  type ResultDocument,
  ResultError,
  type Warning,
} from "@llmkit/results";
import { SizingError } from "../error.js";
import type { ClosedLoad } from "./closed-loop.js";

/** The correction inverts a matrix with a row for each point. */
const MAX_POINTS = 200;
/** The estimate computes every prompt whole. A few cached tokens, such as a chat template's, do not matter. */
const MAX_CACHED_SHARE = 0.1;

export interface MeasuredPoint {
  file: string;
  case: string;
  load: ClosedLoad;
  tpotMs: number;
  /** Absent for a load that came at a rate, whose requests queue in another way. */
  ttftMs?: number;
}

export interface Measured {
  points: MeasuredPoint[];
  /** What the first real server among them said of itself. */
  server: ServerSettings;
  warnings: Warning[];
}

export async function readMeasured(
  paths: readonly string[],
  setup: { engine: string; gpus: number },
): Promise<Measured> {
  const points: MeasuredPoint[] = [];
  const leftOut: string[] = [];
  const warnings: Warning[] = [];
  let server: ServerSettings | undefined;
  for (const file of await findResultFiles(paths).catch(throwBadFile)) {
    const document = await loadAnyResult(file).catch(throwBadFile);
    const settings = checkedServerSettings(document, file, setup);
    server ??= settings;
    for (const each of document.cases) {
      const point = pointOf(each);
      if (typeof point === "string") leftOut.push(`${each.name} of ${basename(file)} ${point}`);
      else points.push({ ...point, file, case: each.name });
    }
    if (document.cases.some(({ source }) => source === "simulated")) {
      const message = `${file} is simulated, so the corrected estimate is of the simulator and not of a GPU`;
      warnings.push({ code: "simulated-calibration", severity: "inconclusive", message });
    }
  }
  if (points.length === 0)
    throw badCalibration(`no result can calibrate the estimate: ${leftOut[0] ?? "there are no cases"}`);
  if (points.length > MAX_POINTS)
    throw badCalibration(`the results have ${points.length} cases, and the limit is ${MAX_POINTS}`);
  if (leftOut.length > 0) {
    warnings.push({
      code: "cases-left-out",
      severity: "note",
      message: `not used to calibrate: ${leftOut.join("; ")}`,
    });
  }
  return { points, server: server ?? {}, warnings };
}

/** Refuses the results of another set-up. Gives undefined for a server that is not an engine which can be estimated. */
function checkedServerSettings(
  { environment: { server } }: ResultDocument,
  file: string,
  setup: { engine: string; gpus: number },
): ServerSettings | undefined {
  if (!isObject(server) || !sizedEngineNames.some((name) => name === server.engine)) return undefined;
  const settings: ServerSettings = isObject(server.settings) ? server.settings : {};
  if (server.engine !== setup.engine) {
    throw SizingError.blameOption(
      "engine",
      `${file} is of ${server.engine}, and the estimate is for ${setup.engine}`,
    );
  }
  if (settings.gpus && settings.gpus !== setup.gpus) {
    const message = `${file} is of a server on ${settings.gpus} GPUs, and the estimate is for ${setup.gpus}`;
    throw SizingError.blameOption("numGpus", message);
  }
  return settings;
}

/** The case as a load with its latencies, or why it cannot be one. */
function pointOf({ metrics, params, source, complete }: Case): Omit<MeasuredPoint, "file" | "case"> | string {
  const value = (name: string): number | undefined => metrics[name]?.value;
  const tpotMs = value("tpot_mean_ms");
  const completed = value("completed");
  if (source === "estimated") return "is itself an estimate";
  if (!tpotMs || !completed) return "has no mean TPOT, as bench-serving writes it";
  if (!complete || value("failed_requests")) return "has failed or missing requests";
  if (Number(value("cached_share")) > MAX_CACHED_SHARE) return "was served in part from the prefix cache";
  const isl = Number(value("input_tokens")) / completed;
  const osl = Number(value("output_tokens")) / completed;
  if (!(isl >= 1 && osl >= 2)) return "has no counts of its tokens";

  const requests = Number(params.numPrompts) || completed;
  const isPaced = Number.isFinite(params.requestRate) || params.dataset === "mooncake";
  if (isPaced) {
    const concurrency = value("mean_concurrency");
    if (!concurrency) return "has no mean concurrency";
    return { load: { isl, osl, concurrency: Math.max(1, concurrency), requestsPerClient: Infinity }, tpotMs };
  }
  const concurrency = Math.min(requests, Number(params.maxConcurrency) || requests);
  const load = { isl, osl, concurrency, requestsPerClient: requests / concurrency };
  return { load, tpotMs, ttftMs: value("ttft_mean_ms") || undefined };
}

function badCalibration(message: string, cause?: unknown): SizingError {
  return new SizingError("bad-calibration", message, { option: "calibrate", cause });
}

function throwBadFile(cause: unknown): never {
  throw cause instanceof ResultError ? badCalibration(cause.message, cause) : cause;
}
