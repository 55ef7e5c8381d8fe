// From the points that ended to the profile's files.
import { join, resolve } from "node:path";
import { messageOf } from "@llmkit/system";
import { latencyName, type Outcome, THROUGHPUT } from "../methods/method.js";
import { drawDecode, drawPrefill } from "../profile/plots.js";
import { type About, type DecodeTable, folders, type PrefillTable } from "../profile/tables.js";
import { writeTable } from "../profile/write.js";
import type { Point } from "./grid.js";
import type { Job } from "./job.js";
import type { ProfileResult } from "./run.js";

const DOUBTS = ["failed-point", "cache-missed", "cache-hits", "client-bound", "buffered", "beyond-server"];

type Ended = Outcome & { point: Point };

/** A sweep that was cut short never replaces a profile, and one with no point writes none. */
export async function writeOutputs(
  job: Job,
  id: string,
  ended: Ended[],
  result: ProfileResult,
): Promise<void> {
  const { settings, limits, method } = job;
  const { source, model, numGpus } = method.deployment;
  const { attentionDpSize, maxRunningRequests, maxKvTokens } = limits;
  const wasCut = result.error !== undefined && result.error.code !== "failed-points";
  const common: About = {
    id,
    source,
    method: settings.method,
    model,
    numGpus,
    attentionDpSize,
    maxRunningRequests,
    partial: wasCut,
  };

  for (const kind of ["prefill", "decode"] as const) {
    const own = ended.filter((each) => each.point.kind === kind);
    const passed = own.filter((each) => each.case.complete);
    if (passed.length === 0) continue;
    const raised = [job, ...own].flatMap((each) => each.warnings.map(({ code }) => code));
    const about = { ...common, doubts: DOUBTS.filter((code) => raised.includes(code)) };
    const folder =
      settings.sweep === "decode" ? resolve(settings.workDir) : resolve(settings.workDir, folders[kind]);
    const table = kind === "decode" ? decodeTable(passed, maxKvTokens) : prefillTable(passed);
    const { written, warnings } = await writeTable(folder, table, about);
    result.warnings.push(...warnings);
    if (!written) continue;
    result.profile.files.push(written);
    if (passed.length < 4)
      result.warnings.push({
        code: "few-points",
        message: `the ${kind} profile has only ${passed.length} points, and Dynamo's planner needs more`,
      });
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
