import { describeCommand } from "@llmkit/launcher";
import type { Placement, TuningHardware, Warning } from "@llmkit/results";
import { launchAt } from "../engines/command.js";
import { adapterOf } from "../engines/list.js";
import type { TunerOptions } from "../options.js";
import { mostLaunches, nextStep } from "../search/boundary.js";
import { expectedStep, forecast } from "../search/forecast.js";
import { longPromptLengths } from "../trial/probe.js";
import { prepareJob, type TuningJob } from "./job.js";
import { placementAt } from "./placement.js";

export interface TuningPlan {
  model: string;
  /** The routed experts in each MoE layer. */
  experts: number;
  moeLayers: number;
  hardware: TuningHardware;
  /** The flag that the search sets. */
  flag: string;
  /** Estimated, on each GPU. `stepBytes` is what one step of the flag moves. `kvBytes` needs a known layout. */
  memory: { stepBytes: number; otherWeightBytes: number; kvBytes?: number; overheadBytes: number };
  /** The most experts expected to fit. Absent if the GPU or `kvBytes` is unknown, and null if no count is expected to. */
  estimate?: Placement | null;
  /** For a POSIX shell, with secrets masked. `{port}` stands for a free one. */
  firstCommand: string;
  /** The length of the long prompt that each trial must answer. */
  promptTokens: number;
  /** The most launches for the search and the confirmation, without retries and without further steps back for the margin. */
  mostLaunches: number;
  warnings: Warning[];
}

/** The estimate and the first command. It launches nothing and writes nothing. */
export async function planTuning(options: TunerOptions = {}): Promise<TuningPlan> {
  const job = await prepareJob(options);
  const { settings, model, estimate } = job;
  const { working, pool } = estimate;
  const poolTokens = settings.maxTotalTokens;
  const isKvKnown = model.unreadLayers === undefined;
  const firstStep = nextStep(estimate, [], poolTokens) ?? 0;
  return {
    model: model.path,
    experts: model.experts,
    moeLayers: model.moeLayerIndices.length,
    hardware: job.machine.hardware,
    flag: adapterOf(settings.engine).flag,
    memory: {
      stepBytes: estimate.stepBytes,
      otherWeightBytes: estimate.otherBytes,
      kvBytes: isKvKnown ? poolTokens * estimate.kvBytesPerToken + estimate.stateBytes : undefined,
      overheadBytes: working ? working.startBytes + working.requestBytes : (pool?.reservedBytes ?? 0),
    },
    estimate: isKvKnown ? expectedPlacement(job) : undefined,
    firstCommand: describeCommand(launchAt(job, { step: firstStep, poolTokens }, "trial")),
    promptTokens: longPromptLengths(job, poolTokens).sent,
    mostLaunches: mostLaunches(estimate.steps),
    warnings: job.warnings,
  };
}

function expectedPlacement(job: TuningJob): TuningPlan["estimate"] {
  const { estimate, settings } = job;
  const step = expectedStep(forecast(estimate, [], settings.maxTotalTokens), estimate.steps);
  if (step === undefined) return undefined;
  return step < 0 ? null : placementAt(job, step);
}
