// Checks the roofline and the adaptive sweep against Dynamo's measured profile of Llama 3.1 8B in FP8 on an H200.
import { join } from "node:path";
import { findGpuSheet, loadModel, roofline } from "@llmkit/model";
import { percentile } from "@llmkit/stats";
import { openAiconfigurator } from "../../packages/profiler/src/methods/aiconfigurator.js";
import { readTable } from "../../packages/profiler/src/profile/read.js";
import { decodePoints } from "../../packages/profiler/src/profile/tables.js";
import { checkProfileOptions } from "../../packages/profiler/src/settings.js";
import { cloughTocher } from "../../packages/profiler/src/surface/clough-tocher.js";
import { fitSurface } from "../../packages/profiler/src/surface/fit.js";
import type { ItlSample } from "../../packages/profiler/src/surface/trend.js";
import { sweepAdaptively } from "../../packages/profiler/src/sweep/adaptive.js";
import { aiconfiguratorPython } from "../../test/peers.js";
import type { Comparison } from "../interleave.js";
import { errorsOf, percent, rootMeanSquare } from "./errors.js";

/** Dynamo's sweep generates this many tokens a request. */
const DYNAMO_OSL = 500;
/** The roofline's error may be this large, at each percentile of the points. */
const ALLOWED_ERRORS = [
  { p: 50, allowed: 0.1 },
  { p: 90, allowed: 0.25 },
];

export async function checkH200(): Promise<Comparison[]> {
  const folder = process.env.H200_PROFILE;
  if (!folder) {
    throw new Error("set H200_PROFILE to Dynamo's H200_TP1P_TP1D folder, with the model's config.json in it");
  }
  const measured = decodePoints((await readTable(folder, "decode")).table);
  return [...(await estimates(folder, measured)), ...(await adaptive(measured))];
}

async function estimates(folder: string, measured: ItlSample[]): Promise<Comparison[]> {
  const gpu = findGpuSheet("h200") as NonNullable<ReturnType<typeof findGpuSheet>>;
  const estimator = roofline(await loadModel(join(folder, "config.json")), { gpu, weightDtype: "fp8" });
  const ours = errorsOf(measured, ({ batch, context }) => estimator.decodeMs(batch, context));

  const options = { method: "aiconfigurator", model: folder, system: "h200_sxm", backend: "vllm" } as const;
  const peer = await openAiconfigurator(
    checkProfileOptions({ ...options, python: aiconfiguratorPython, weightDtype: "fp8", kvDtype: "bf16" }),
  );
  const guesses = new Map<ItlSample, number>();
  for (const point of measured) {
    const outcome = await peer.measure({
      kind: "decode",
      isl: point.context - DYNAMO_OSL / 2,
      osl: DYNAMO_OSL,
      concurrency: point.batch,
    });
    guesses.set(point, outcome.case.metrics.itl_ms.value);
  }
  await peer.close();
  const theirs = errorsOf(measured, (point) => Number(guesses.get(point)));
  return ALLOWED_ERRORS.map(({ p, allowed }) => ({
    name: `roofline, p${p}`,
    figures: `${percent(percentile(ours, p))} of ${percent(allowed)} allowed; aiconfigurator ${percent(percentile(theirs, p))}`,
    ratios: [allowed / percentile(ours, p)],
    target: 1,
  }));
}

/** Each point in turn is hidden from both sweeps, and predicted from all the others or from half of them. */
async function adaptive(measured: ItlSample[]): Promise<Comparison[]> {
  const half = Math.floor(measured.length / 2);
  const guesses = { full: [] as number[], half: [] as number[], dynamo: [] as number[] };
  for (const hidden of measured) {
    const rest = measured.filter((point) => point !== hidden);
    const { surface } = await sweepAdaptively(
      () => rest,
      async ({ itlMs }) => itlMs,
      {
        targetError: 0,
        maxPoints: half,
      },
    );
    const place = ({ batch, context }: ItlSample) => [(batch * context) / 1e6, context] as const;
    guesses.full.push(fitSurface(rest).itlAt(hidden));
    guesses.half.push(Number(surface?.itlAt(hidden)));
    guesses.dynamo.push(
      cloughTocher(
        rest.map(place),
        rest.map(({ itlMs }) => itlMs),
      )(place(hidden)),
    );
  }
  const summaries = { median: (errors: number[]) => percentile(errors, 50), rms: rootMeanSquare };
  return Object.entries(summaries).map(([name, summarise]) => {
    const errorOf = (predictions: number[]): number =>
      summarise(errorsOf(measured, (point) => predictions[measured.indexOf(point)]));
    const full = errorOf(guesses.full);
    const adapted = errorOf(guesses.half);
    const dynamo = errorOf(guesses.dynamo);
    const figures = `${percent(adapted)} with ${half} points, ${percent(full)} with all; Dynamo's cubic ${percent(dynamo)} with all`;
    return { name: `adaptive, ${name}`, figures, ratios: [full / adapted], target: 1 };
  });
}
