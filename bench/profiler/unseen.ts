// The roofline's decode step against figures that its constants were not chosen for.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { findGpuSheet, loadModel, ModelError, roofline, type WeightDtype, weightDtypes } from "@llmkit/model";
import { percentile } from "@llmkit/stats";
import { ProfilerError } from "../../packages/profiler/src/error.js";
import { openAiconfigurator } from "../../packages/profiler/src/methods/aiconfigurator.js";
import { latencyOf } from "../../packages/profiler/src/methods/method.js";
import { readTable } from "../../packages/profiler/src/profile/read.js";
import { decodePoints } from "../../packages/profiler/src/profile/tables.js";
import { checkProfileOptions } from "../../packages/profiler/src/settings.js";
import type { SweepPoint } from "../../packages/profiler/src/sweep/grid.js";
import { aiconfiguratorPython } from "../../test/peers.js";
import type { Comparison } from "../interleave.js";
import { percent } from "./errors.js";

/** The same as for the profile that the constants were chosen for. */
const ALLOWED_MEDIAN_ERROR = 0.1;
/** aiconfigurator takes seconds to load each deployment, so it is asked about one deployment in this many. */
const DEPLOYMENT_STRIDE = 4;
/** Dynamo's sweep generates this many tokens a request. */
const DYNAMO_OSL = 500;

interface Deployment {
  /** The folder of its config.json. */
  model: string;
  gpu: string;
  numGpus: number;
  attentionDp: number;
  /** The GPUs that whole experts are spread over. */
  expertParallel: number;
  engine: string;
  weightDtype?: WeightDtype;
}

interface DecodeRun {
  point: SweepPoint;
  itlMs: number;
}

/** Each run's error as a share, or undefined where the estimate has no answer. */
type RelativeErrors = (number | undefined)[];

export async function checkUnseen(): Promise<Comparison[]> {
  const { SERVING_RUNS, QWEN_PROFILE } = process.env;
  if (!SERVING_RUNS || !QWEN_PROFILE) {
    throw new Error("set SERVING_RUNS and QWEN_PROFILE to the folders that docs/benchmarks.md describes");
  }
  return [await estimatedProfile(QWEN_PROFILE), ...(await measuredRuns(SERVING_RUNS))];
}

/** Dynamo's published profile of Qwen3-32B on two H200s, which an earlier aiconfigurator estimated. */
async function estimatedProfile(folder: string): Promise<Comparison> {
  const deployment: Deployment = {
    model: folder,
    gpu: "h200",
    numGpus: 2,
    attentionDp: 1,
    expertParallel: 1,
    engine: "trtllm",
  };
  const { table } = await readTable(folder, "decode");
  const runs = decodePoints(table).map(
    ({ batch, context, itlMs }): DecodeRun => ({
      point: { kind: "decode", isl: context - DYNAMO_OSL / 2, osl: DYNAMO_OSL, concurrency: batch },
      itlMs,
    }),
  );
  return sideBySide(
    "Qwen3-32B, estimated",
    await rooflineErrors(deployment, runs),
    await peerErrors(deployment, runs),
  );
}

async function measuredRuns(folder: string): Promise<Comparison[]> {
  const all: RelativeErrors = [];
  const ours: RelativeErrors = [];
  const theirs: RelativeErrors = [];
  for (const [index, { deployment, runs }] of (await readRuns(folder)).entries()) {
    const errors = await rooflineErrors(deployment, runs);
    all.push(...errors);
    if (index % DEPLOYMENT_STRIDE !== 0) continue;
    ours.push(...errors);
    theirs.push(...(await peerErrors(deployment, runs)));
  }
  const answered = all.filter((error) => error !== undefined);
  const whole = {
    name: "measured runs",
    figures: `${summary(answered)}, on ${answered.length} of ${all.length}`,
    ratios: [ALLOWED_MEDIAN_ERROR / percentile(answered, 50)],
    target: 1,
  };
  return [whole, sideBySide("measured runs that both answer", ours, theirs)];
}

async function readRuns(folder: string): Promise<{ deployment: Deployment; runs: DecodeRun[] }[]> {
  const [header, ...lines] = (await readFile(join(folder, "runs.csv"), "utf8")).trim().split("\n");
  const columns = header.split(",");
  const groups = new Map<string, { deployment: Deployment; runs: DecodeRun[] }>();
  for (const line of lines) {
    // Only the last column, of notes, can hold a comma.
    const row = Object.fromEntries(line.split(",").map((cell, at) => [columns[at], cell]));
    const fp4 = row.model.includes("gpt-oss") ? "mxfp4" : "nvfp4";
    const deployment: Deployment = {
      model: join(folder, "configs", row.model.replace("/", "--")),
      gpu: row.gpu,
      numGpus: Number(row.num_gpus),
      attentionDp: Number(row.dp) || 1,
      expertParallel: Number(row.ep) || 1,
      engine: row.engine,
      weightDtype: row.weight_dtype === "fp4" ? fp4 : weightDtypes.find((name) => name === row.weight_dtype),
    };
    const key = JSON.stringify(deployment);
    const group = groups.get(key) ?? { deployment, runs: [] };
    groups.set(key, group);
    group.runs.push({
      point: {
        kind: "decode",
        isl: Math.round(Number(row.isl)),
        osl: Math.round(Number(row.osl)),
        concurrency: Number(row.concurrency),
      },
      itlMs: Number(row.tpot_ms),
    });
  }
  return [...groups.values()];
}

async function rooflineErrors(deployment: Deployment, runs: DecodeRun[]): Promise<RelativeErrors> {
  const { model, numGpus, attentionDp, weightDtype } = deployment;
  const gpu = findGpuSheet(deployment.gpu);
  if (!gpu) return runs.map(() => undefined);
  try {
    const estimator = roofline(await loadModel(model), { gpu, gpus: numGpus, attentionDp, weightDtype });
    return runs.map(({ point: { isl, osl, concurrency }, itlMs }) =>
      Math.abs(estimator.decodeMs(concurrency, isl + osl / 2) / itlMs - 1),
    );
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return runs.map(() => undefined);
  }
}

async function peerErrors(deployment: Deployment, runs: DecodeRun[]): Promise<RelativeErrors> {
  const { model, gpu, numGpus, attentionDp, expertParallel, engine, weightDtype } = deployment;
  const { isMoe } = await loadModel(model).catch(() => ({ isMoe: false }));
  const errors: RelativeErrors = [];
  try {
    const peer = await openAiconfigurator(
      checkProfileOptions({
        method: "aiconfigurator",
        python: process.env.AICONFIGURATOR_PYTHON ?? aiconfiguratorPython,
        model,
        system: `${gpu}_sxm`,
        backend: engine,
        numGpus,
        attentionDpSize: attentionDp,
        moeEpSize: isMoe ? expertParallel : undefined,
        moeTpSize: isMoe ? numGpus / expertParallel : undefined,
        weightDtype,
      }),
    );
    try {
      for (const { point, itlMs } of runs) {
        const guessMs = latencyOf(point, await peer.measure(point));
        errors.push(guessMs && Math.abs(guessMs / itlMs - 1));
      }
    } finally {
      await peer.close();
    }
  } catch (error) {
    const isRefusal = error instanceof ProfilerError && error.code === "invalid-option";
    if (!isRefusal) throw error;
  }
  return runs.map((_, at) => errors[at]);
}

function sideBySide(name: string, ours: RelativeErrors, theirs: RelativeErrors): Comparison {
  const shared = [...ours.keys()].filter((at) => ours[at] !== undefined && theirs[at] !== undefined);
  const ourErrors = shared.map((at) => Number(ours[at]));
  const theirErrors = shared.map((at) => Number(theirs[at]));
  return {
    name,
    figures: `${summary(ourErrors)}; aiconfigurator ${summary(theirErrors)}; on ${shared.length} of ${ours.length}`,
    ratios: [ALLOWED_MEDIAN_ERROR / percentile(ourErrors, 50)],
    target: 1,
  };
}

function summary(errors: number[]): string {
  return `median ${percent(percentile(errors, 50))}, p90 ${percent(percentile(errors, 90))}`;
}
