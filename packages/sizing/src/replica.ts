// Puts a model, GPUs and an engine together as one replica, whose steps the estimate times.
import {
  type EngineDeployment,
  engineDeployments,
  type SchedulerLimits,
  type SizedEngineName,
} from "@llmkit/engines";
import { type Placement, StepTimer } from "@llmkit/model";
import { type EstimateConstants, stepConstantsFor } from "./estimate/constants.js";
import type { ReplicaModel } from "./scheduler/model.js";

/** A request arrives half way through a step on average, and the simulation counts that wait itself. */
const SIMULATED_WAIT_STEPS = 0.5;

export interface EngineReplica {
  placement: Placement;
  engine: EngineDeployment<SizedEngineName>;
  /** Those of one attention group. */
  limits: SchedulerLimits;
  timer: StepTimer;
  constants: EstimateConstants;
}

export interface EngineSettings {
  engine: SizedEngineName;
  stepTokens?: number;
  /** Over all attention groups. */
  maxRunningRequests?: number;
}

export function replicaOf(
  placement: Placement,
  settings: EngineSettings,
  constants: EstimateConstants,
): EngineReplica {
  const engine = engineDeployments[settings.engine];
  const defaults = engine.defaultLimits(placement.gpu.memoryBytes, placement.attentionDp);
  const stepTokens = settings.stepTokens ?? defaults.stepTokens;
  const askedRunning =
    settings.maxRunningRequests && Math.ceil(settings.maxRunningRequests / placement.attentionDp);
  // Each running request takes one of a step's tokens.
  const maxRunning = Math.min(askedRunning ?? defaults.maxRunning, stepTokens);
  return {
    placement,
    engine,
    limits: { stepTokens, maxRunning },
    timer: new StepTimer(placement, stepConstantsFor(engine.name, constants)),
    constants,
  };
}

/** The replica as the scheduler sees it, with each step `slowdown` times as long as estimated. */
export function schedulerModelOf(replica: EngineReplica, slowdown = 1): ReplicaModel {
  const { placement, engine, limits, timer, constants } = replica;
  const { fullBytesPerToken, windows, stateBytes } = placement.cache;
  return {
    ...limits,
    groups: placement.attentionDp,
    mixesPrefill: engine.mixesPrefill,
    reservesReply: engine.reservesReply,
    maxPrompts: Infinity,
    pool: {
      capacity: placement.memory.kvBytes,
      perToken: fullBytesPerToken,
      fixedFor: (tokens) =>
        windows.reduce(
          (bytes, window) => bytes + Math.min(tokens, window.tokens) * window.bytesPerToken,
          stateBytes,
        ),
    },
    stepMs: (work) => slowdown * timer.stepMs(work),
    frontEndMs: (tokens) => timer.frontEndMs(tokens),
    pipelineSteps: constants.loop.waitSteps - SIMULATED_WAIT_STEPS,
  };
}
