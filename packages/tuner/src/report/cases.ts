import { buildCase, type Case, type MetricDefinition, totalMetric, typicalMetric } from "@llmkit/results";
import { engines } from "../engines/index.js";
import type { Job } from "../run/job.js";
import { type Placement, placementAt } from "../run/plan.js";
import type { Trial } from "../trial/types.js";
import { GIB } from "../units.js";
import type { TuningAnswer, TuningResult } from "./result.js";

const experts: MetricDefinition = {
  ...typicalMetric("experts/layer"),
  better: "higher",
  primary: true,
  exact: true,
};

/** One for each pool that has an answer, and one for each speed that was measured. */
export function casesOf(
  job: Job,
  trials: Trial[],
  answer: TuningAnswer | undefined,
  sweep: TuningResult["tuning"]["sweep"],
): Case[] {
  const { maxTotalTokens, speedPoints } = job.settings;
  const measured =
    speedPoints > 0
      ? trials.filter(({ outcome, poolTokens }) => outcome === "passed" && poolTokens === maxTotalTokens)
      : [];
  const latest = new Map(measured.flatMap((trial) => (trial.speed ? [[trial.step, trial]] : [])));
  return [
    ...(answer ? [poolCase(job, trials, maxTotalTokens, answer)] : []),
    ...sweep.flatMap(({ poolTokens, max }) => (max ? poolCase(job, trials, poolTokens, { max }) : [])),
    ...[...latest.values()].sort((a, b) => a.step - b.step).flatMap((trial) => speedCases(job, trial)),
  ];
}

function paramsOf(
  { settings: { engine, tensorParallelSize }, model }: Job,
  maxTotalTokens: number,
): Case["params"] {
  return { engine, model: model.path, tensorParallelSize, maxTotalTokens };
}

function poolCase(
  job: Job,
  all: Trial[],
  poolTokens: number,
  found: Partial<TuningAnswer> & { max: Placement },
): Case {
  const { max, recommended, marginBytes } = found;
  const { metric, flags } = engines[job.settings.engine];
  const trials = all.filter((trial) => trial.poolTokens === poolTokens);
  const offloaded: MetricDefinition = {
    ...typicalMetric(metric === "n_cpu_moe" ? "layers" : "GiB"),
    better: "lower",
    exact: true,
  };
  const rows: [string, MetricDefinition, number | undefined][] = [
    ["max_gpu_experts", experts, max.gpuExperts],
    ["recommended_gpu_experts", experts, recommended?.gpuExperts],
    [`min_${metric}`, offloaded, metric ? max.value : undefined],
    [`recommended_${metric}`, offloaded, metric ? recommended?.value : undefined],
    ["margin_gib", typicalMetric("GiB"), marginBytes && marginBytes / GIB],
    ["launches", totalMetric("launches"), trials.length],
  ];
  const options = Object.keys(flags).filter((name) => name !== "maxTotalTokens") as (keyof typeof flags)[];
  return buildCase({
    name: `pool=${poolTokens}`,
    source: trials.some(({ simulated }) => simulated) ? "simulated" : "measured",
    params: paramsOf(job, poolTokens),
    settings: {
      ...Object.fromEntries(options.map((name) => [name, job.settings[name]])),
      command: found.command,
    },
    metrics: Object.fromEntries(rows.map(([name, definition]) => [name, definition])),
    measurements: [
      {
        startedAt: new Date(trials[0].startedAt),
        durationS: trials.reduce((sum, { durationS }) => sum + durationS, 0),
        complete: true,
        values: Object.fromEntries(rows.map(([name, , value]) => [name, value])),
      },
    ],
  }).case;
}

function speedCases(job: Job, { step, poolTokens, speed = [] }: Trial): Case[] {
  const { gpuExperts, value } = placementAt(job, step);
  return speed.map((each) => ({
    ...each,
    name: `gpu-experts=${gpuExperts} concurrency=${each.params.maxConcurrency}`,
    params: { ...each.params, ...paramsOf(job, poolTokens), gpuExperts },
    settings: { ...each.settings, flagValue: value },
  }));
}
