// Estimates each point with NVIDIA's aiconfigurator, which adds up kernel times that were measured on real GPUs.
// It is a Python package, so python/bridge.py answers for it.
import { dirname } from "node:path";
import { ProfilerError } from "../error.js";
import { AICONFIGURATOR_BACKENDS, DEFAULT_PYTHON } from "../option-table.js";
import type { ProfileSettings } from "../options.js";
import type { SweepPoint } from "../sweep/grid.js";
import { type Bridge, openBridge } from "./bridge.js";
import {
  caseOf,
  type Deployment,
  failedOutcome,
  type Method,
  type PointOutcome,
  throughputPerGpu,
} from "./method.js";

/** About how long one estimate takes, for a dry run. */
const EXPECTED_POINT_MS = 500;

/** aiconfigurator's names for each weight format, in the dense layers and in the experts. */
const WEIGHT_MODES: Record<string, { dense: string; experts: string } | undefined> = {
  bf16: { dense: "bfloat16", experts: "bfloat16" },
  fp16: { dense: "bfloat16", experts: "bfloat16" },
  fp8: { dense: "fp8", experts: "fp8" },
  int4: { dense: "int4_wo", experts: "int4_wo" },
  mxfp4: { dense: "bfloat16", experts: "w4a16_mxfp4" },
  nvfp4: { dense: "nvfp4", experts: "nvfp4" },
};
const KV_MODES: Record<string, string | undefined> = { bf16: "bfloat16", fp16: "bfloat16", fp8: "fp8" };

/** A deployment in aiconfigurator's terms. */
interface EstimatorSetup {
  system: string;
  backend: string;
  version: string | null;
  model: string;
  /** The arguments that every estimate shares. */
  shared: {
    tp_size: number;
    pp_size: number;
    attention_dp_size: number;
    moe_tp_size?: number;
    moe_ep_size?: number;
    gemm_quant_mode?: string;
    moe_quant_mode?: string;
    kvcache_quant_mode?: string;
  };
}

/** The bridge's answer to `describe`. */
interface SetupDescription {
  /** The shared arguments, with aiconfigurator's own choices filled in. */
  shared: object;
  /** The backend's version. */
  version: string;
  /** aiconfigurator's version. */
  package: string;
  context: number;
  /** The KV capacity of one rank. */
  kvTokens?: number;
  kvProblem?: string;
}

/** The bridge's answer to `measure`. */
interface Estimate {
  ttft: number;
  tpot: number;
  perGpu: number;
}

export async function openAiconfigurator(settings: ProfileSettings): Promise<Method> {
  const setup = setupOf(settings);
  const bridge = openBridge(settings.python ?? DEFAULT_PYTHON, settings.signal);
  try {
    const description = await describeSetup(bridge, setup, settings);
    const deployment = deploymentOf(settings, setup, description);
    const question = { do: "measure", ...setup, shared: description.shared, version: description.version };
    return {
      deployment,
      measure: (point) => estimatePoint(bridge, question, deployment, point),
      expectedMs: () => EXPECTED_POINT_MS,
      close: bridge.close,
    };
  } catch (error) {
    await bridge.close();
    throw error;
  }
}

function setupOf(settings: ProfileSettings): EstimatorSetup {
  const { model = "", system, backend = AICONFIGURATOR_BACKENDS[0], weightDtype, kvDtype } = settings;
  if (!system) {
    throw ProfilerError.invalidOption("system", "is required for aiconfigurator, such as h200_sxm");
  }
  if (!AICONFIGURATOR_BACKENDS.includes(backend)) {
    const problem = `must be one of ${AICONFIGURATOR_BACKENDS.join(", ")} for aiconfigurator`;
    throw ProfilerError.invalidOption("backend", problem);
  }
  const weightMode = weightDtype && WEIGHT_MODES[weightDtype];
  if (weightDtype && !weightMode) {
    throw ProfilerError.blameOption("weightDtype", `aiconfigurator has no ${weightDtype} weights`);
  }
  const kvMode = kvDtype && KV_MODES[kvDtype];
  if (kvDtype && !kvMode) {
    throw ProfilerError.blameOption("kvDtype", `aiconfigurator has no ${kvDtype} KV cache`);
  }

  return {
    system,
    backend,
    version: settings.backendVersion ?? null,
    model: /\.json$/i.test(model) ? dirname(model) : model,
    // The bridge gives these back in this order, and a profile's id is a hash of them.
    shared: {
      tp_size: tensorParallelSizeOf(settings),
      pp_size: settings.pipelineParallelSize,
      attention_dp_size: settings.attentionDpSize ?? 1,
      moe_tp_size: settings.moeTpSize,
      moe_ep_size: settings.moeEpSize,
      gemm_quant_mode: weightMode?.dense,
      moe_quant_mode: weightMode?.experts,
      kvcache_quant_mode: kvMode,
    },
  };
}

function tensorParallelSizeOf(settings: ProfileSettings): number {
  const { numGpus, attentionDpSize = 1 } = settings;
  const otherSizes = attentionDpSize * settings.pipelineParallelSize;
  const size = settings.tensorParallelSize ?? (numGpus ?? otherSizes) / otherSizes;
  if (!Number.isInteger(size) || (numGpus !== undefined && numGpus !== size * otherSizes)) {
    const problem = "must be the product of the tensor, pipeline and attention DP sizes";
    throw ProfilerError.invalidOption("numGpus", problem);
  }
  return size;
}

async function describeSetup(
  bridge: Bridge,
  setup: EstimatorSetup,
  { maxKvTokens }: ProfileSettings,
): Promise<SetupDescription> {
  const description = await bridge.ask<SetupDescription>({ do: "describe", ...setup });
  if (description.error) {
    const reason = description.error.replace(/\s+/g, " ");
    throw ProfilerError.blameOption("method", `aiconfigurator refuses this set-up: ${reason}`);
  }
  if (!description.kvTokens && maxKvTokens === undefined) {
    const reason = description.kvProblem ?? "use more GPUs";
    throw ProfilerError.blameOption("maxKvTokens", `aiconfigurator finds no room for a KV cache: ${reason}`);
  }
  return description;
}

function deploymentOf(
  settings: ProfileSettings,
  { system, backend, shared }: EstimatorSetup,
  description: SetupDescription,
): Deployment {
  const { tp_size, pp_size, attention_dp_size, moe_tp_size = "auto", moe_ep_size = "auto" } = shared;
  return {
    source: "estimated",
    model: settings.model,
    numGpus: tp_size * pp_size * attention_dp_size,
    attentionDpSize: attention_dp_size,
    hardware: {
      gpu: system,
      weights: settings.weightDtype ?? "the model's",
      kvDtype: settings.kvDtype ?? "the model's",
      engine: `${backend} ${description.version}`,
      parallelism: `tp=${tp_size} pp=${pp_size} moe_tp=${moe_tp_size} moe_ep=${moe_ep_size}`,
    },
    maxKvTokens: description.kvTokens && description.kvTokens * attention_dp_size,
    maxContextLength: description.context,
    settings: {
      method: "aiconfigurator",
      aiconfigurator: description.package,
      system,
      backend,
      backendVersion: description.version,
      ...description.shared,
    },
    warnings: [],
  };
}

async function estimatePoint(
  bridge: Bridge,
  question: object,
  deployment: Deployment,
  point: SweepPoint,
): Promise<PointOutcome> {
  const { kind, isl, osl, concurrency } = point;
  const { attentionDpSize, numGpus } = deployment;
  const isDecode = kind === "decode";
  const startedAt = new Date();
  const estimate = await bridge.ask<Estimate>({
    ...question,
    isl,
    osl,
    mode: isDecode ? "static_gen" : "static_ctx",
    // aiconfigurator's batch is that of one rank.
    batch_size: isDecode ? concurrency / attentionDpSize : 1,
  });
  const latencyMs = isDecode ? estimate.tpot : estimate.ttft;
  if (!(latencyMs > 0)) {
    const failure = { cause: "aiconfigurator", message: estimate.error ?? "it gave no time" };
    return failedOutcome(point, deployment, failure, startedAt);
  }
  const perGpu = isDecode ? estimate.perGpu : throughputPerGpu(point, latencyMs, attentionDpSize, numGpus);
  return { case: caseOf(point, deployment, [{ latencyMs, perGpu }], startedAt), warnings: [] };
}
