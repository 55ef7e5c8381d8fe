// The cases of a tuning's result: one for each KV pool that has an answer, and one for each speed that was measured.
import { GIB, paramsOf, sum } from "@llmkit/core";
import {
  buildCase,
  type Case,
  type MetricDefinition,
  type Tuning,
  type TuningAnswer,
  totalMetric,
  typicalMetric,
} from "@llmkit/results";
import { adapterOf } from "../engines/list.js";
import { tunerOptions } from "../option-table.js";
import type { TuningJob } from "../run/job.js";
import { placementAt } from "../run/placement.js";
import type { ServerOptionName } from "../server-options.js";
import { passesWith, type Trial } from "../trial/trial.js";

/** A pool of the sweep has only its maximum. */
type PoolAnswer = Partial<TuningAnswer> & Pick<TuningAnswer, "max">;

interface MetricValue {
  name: string;
  definition: MetricDefinition;
  value: number | undefined;
}

const expertsMetric: MetricDefinition = {
  ...typicalMetric("experts/layer"),
  better: "higher",
  primary: true,
  exact: true,
};

export function casesOf(
  job: TuningJob,
  trials: Trial[],
  answer: TuningAnswer | undefined,
  sweep: Tuning["sweep"],
): Case[] {
  const { maxTotalTokens, speedPoints } = job.settings;
  const cases: Case[] = [];
  if (answer) cases.push(poolCase(job, trials, maxTotalTokens, answer));
  for (const { poolTokens, max } of sweep) {
    if (max) cases.push(poolCase(job, trials, poolTokens, { max }));
  }
  if (speedPoints > 0) {
    const measured = latestWithSpeed(passesWith(trials, maxTotalTokens));
    cases.push(...measured.flatMap((trial) => speedCases(job, trial)));
  }
  return cases;
}

/** For each step, the last trial that measured its speed, in the order of the steps. */
function latestWithSpeed(trials: Trial[]): Trial[] {
  const byStep = new Map<number, Trial>();
  for (const trial of trials) {
    if (trial.speed) byStep.set(trial.step, trial);
  }
  return [...byStep.values()].sort((a, b) => a.step - b.step);
}

function poolParams({ settings, model }: TuningJob, poolTokens: number): Case["params"] {
  return paramsOf(tunerOptions, { ...settings, model: model.path, maxTotalTokens: poolTokens });
}

function poolCase(job: TuningJob, allTrials: Trial[], poolTokens: number, answer: PoolAnswer): Case {
  const trials = allTrials.filter((trial) => trial.poolTokens === poolTokens);
  const metrics = poolMetrics(job, answer, trials.length);
  const passedOptions = Object.keys(adapterOf(job.settings.engine).flags) as ServerOptionName[];
  // The pool differs from case to case, and is among the params.
  const serverSettings = passedOptions
    .filter((name) => name !== "maxTotalTokens")
    .map((name) => [name, job.settings[name]]);
  return buildCase({
    name: `pool=${poolTokens}`,
    source: trials.some(({ simulated }) => simulated) ? "simulated" : "measured",
    params: poolParams(job, poolTokens),
    settings: { ...Object.fromEntries(serverSettings), command: answer.command },
    metrics: Object.fromEntries(metrics.map(({ name, definition }) => [name, definition])),
    measurements: [
      {
        startedAt: new Date(trials[0].startedAt),
        durationS: sum(trials.map(({ durationS }) => durationS)),
        complete: true,
        values: Object.fromEntries(metrics.map(({ name, value }) => [name, value])),
      },
    ],
  }).case;
}

function poolMetrics(
  job: TuningJob,
  { max, recommended, marginBytes }: PoolAnswer,
  launches: number,
): MetricValue[] {
  const metrics: MetricValue[] = [
    { name: "max_gpu_experts", definition: expertsMetric, value: max.gpuExperts },
    { name: "recommended_gpu_experts", definition: expertsMetric, value: recommended?.gpuExperts },
  ];
  const { offloadMetric } = adapterOf(job.settings.engine);
  if (offloadMetric) {
    const definition: MetricDefinition = {
      ...typicalMetric(offloadMetric.unit),
      better: "lower",
      exact: true,
    };
    metrics.push(
      { name: `min_${offloadMetric.name}`, definition, value: max.value },
      { name: `recommended_${offloadMetric.name}`, definition, value: recommended?.value },
    );
  }
  metrics.push(
    { name: "margin_gib", definition: typicalMetric("GiB"), value: marginBytes && marginBytes / GIB },
    { name: "launches", definition: totalMetric("launches"), value: launches },
  );
  return metrics;
}

function speedCases(job: TuningJob, { step, poolTokens, speed = [] }: Trial): Case[] {
  const { gpuExperts, value } = placementAt(job, step);
  return speed.map((measured) => ({
    ...measured,
    name: `gpu-experts=${gpuExperts} concurrency=${measured.params.maxConcurrency}`,
    params: { ...measured.params, ...poolParams(job, poolTokens), gpuExperts },
    settings: { ...measured.settings, flagValue: value },
  }));
}
