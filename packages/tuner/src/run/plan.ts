import { describeCommand } from "@llmkit/launcher";
import type { Warning } from "@llmkit/results";
import { launchAt } from "../engines/command.js";
import { engines } from "../engines/index.js";
import type { TunerOptions } from "../options.js";
import { nextStep } from "../search/boundary.js";
import { expectedStep, forecast } from "../search/forecast.js";
import { promptLengths } from "../trial/probe.js";
import type { Hardware } from "./hardware.js";
import { type Job, prepareJob } from "./job.js";

/** A count of experts on the GPU. */
export interface Placement {
  /** In each MoE layer. It is an average where the engine places whole layers or bytes. */
  gpuExperts: number;
  /** The value of the engine's flag. */
  value: number;
}

export interface TuningPlan {
  model: string;
  experts: number;
  moeLayers: number;
  hardware: Hardware;
  /** The flag that the search sets. */
  flag: string;
  /** Estimated, on each GPU. `stepBytes` is what one step of the flag moves. `kvBytes` needs a known layout. */
  memory: { stepBytes: number; otherWeightBytes: number; kvBytes?: number; overheadBytes: number };
  /** Absent if the GPU or `kvBytes` is unknown, and null if no count is expected to fit. */
  estimate?: Placement | null;
  /** For a POSIX shell, with secrets masked. `{port}` stands for a free one. */
  firstCommand: string;
  promptTokens: number;
  /** For the search and the confirmation, without retries. */
  mostLaunches: number;
  warnings: Warning[];
}

/** The estimate and the first command. It launches nothing and writes nothing. */
export async function planTuning(options: TunerOptions = {}): Promise<TuningPlan> {
  const job = await prepareJob(options);
  const { settings, model, estimate, warnings } = job;
  const { steps, stepBytes, otherBytes, working, pool } = estimate;
  const poolTokens = settings.maxTotalTokens;
  const isKvKnown = model.unreadLayers === undefined;
  const expected = isKvKnown ? expectedStep(forecast(estimate, [], poolTokens), steps) : undefined;
  const step = nextStep(estimate, [], poolTokens) ?? 0;
  return {
    model: model.path,
    experts: model.experts,
    moeLayers: model.moeLayerIndices.length,
    hardware: hardwareOf(job),
    flag: engines[settings.engine].flag,
    memory: {
      stepBytes,
      otherWeightBytes: otherBytes,
      kvBytes: isKvKnown ? poolTokens * estimate.kvBytesPerToken + estimate.stateBytes : undefined,
      overheadBytes: working ? working.startBytes + working.requestBytes : (pool?.reservedBytes ?? 0),
    },
    estimate: expected === undefined ? undefined : expected < 0 ? null : placementAt(job, expected),
    firstCommand: describeCommand(launchAt(job, { step, poolTokens }, true)),
    promptTokens: promptLengths(job, poolTokens).sent,
    mostLaunches: Math.ceil(Math.log2(steps + 2)) + 3,
    warnings,
  };
}

export function placementAt({ settings, model, estimate }: Job, step: number): Placement {
  const adapter = engines[settings.engine];
  const share = adapter.shareAt?.(step, model) ?? step / estimate.steps;
  return { gpuExperts: Number((model.experts * share).toFixed(2)), value: adapter.valueAt(step, model) };
}

export function hardwareOf({ hardware: { source, gpus, cpu, hostMemoryBytes } }: Job): Hardware {
  return { source, gpus, cpu, hostMemoryBytes };
}
