import { dirname } from "node:path";
import { invalidOption } from "../error.js";
import type { Settings } from "../settings.js";
import { type Bridge, openBridge } from "./bridge.js";
import { caseOf, type Deployment, failedOutcome, type Method, perGpu } from "./method.js";

const POINT_MS = 500;
const backends = ["trtllm", "vllm", "sglang"];
/** aiconfigurator's names for the dense layers and for the experts. */
const weightModes: Record<string, [string, string]> = {
  bf16: ["bfloat16", "bfloat16"],
  fp16: ["bfloat16", "bfloat16"],
  fp8: ["fp8", "fp8"],
  int4: ["int4_wo", "int4_wo"],
  mxfp4: ["bfloat16", "w4a16_mxfp4"],
  nvfp4: ["nvfp4", "nvfp4"],
};
const kvModes: Record<string, string> = { bf16: "bfloat16", fp16: "bfloat16", fp8: "fp8" };

interface Described {
  shared: object;
  version: string;
  package: string;
  context: number;
  kvTokens?: number;
  kvProblem?: string;
}

export async function openAiconfigurator(settings: Settings): Promise<Method> {
  const question = questionOf(settings);
  const bridge = openBridge(settings.python ?? "python3", settings.signal);
  try {
    return await describe(settings, question, bridge);
  } catch (error) {
    await bridge.close();
    throw error;
  }
}

function questionOf(settings: Settings) {
  const {
    model = "",
    system,
    backend = "trtllm",
    numGpus,
    attentionDpSize,
    pipelineParallelSize = 1,
    weightDtype,
    kvDtype,
  } = settings;
  if (!system) throw invalidOption("system", "system is required for aiconfigurator, such as h200_sxm");
  if (!backends.includes(backend))
    throw invalidOption("backend", `backend must be one of ${backends.join(", ")} for aiconfigurator`);
  if (weightDtype && !weightModes[weightDtype])
    throw invalidOption("weightDtype", `aiconfigurator has no ${weightDtype} weights`);
  if (kvDtype && !kvModes[kvDtype])
    throw invalidOption("kvDtype", `aiconfigurator has no ${kvDtype} KV cache`);
  const others = attentionDpSize * pipelineParallelSize;
  const tensorParallel = settings.tensorParallelSize ?? (numGpus ?? others) / others;
  if (!Number.isInteger(tensorParallel) || (numGpus !== undefined && numGpus !== tensorParallel * others))
    throw invalidOption(
      "numGpus",
      "numGpus must be the product of the tensor, pipeline and attention DP sizes",
    );
  const [gemm_quant_mode, moe_quant_mode] = weightModes[weightDtype ?? ""] ?? [];
  return {
    ...{ system, backend, version: settings.backendVersion ?? null },
    model: /\.json$/i.test(model) ? dirname(model) : model,
    shared: {
      ...{ tp_size: tensorParallel, pp_size: pipelineParallelSize, attention_dp_size: attentionDpSize },
      ...{ moe_tp_size: settings.moeTpSize, moe_ep_size: settings.moeEpSize },
      ...{ gemm_quant_mode, moe_quant_mode, kvcache_quant_mode: kvModes[kvDtype ?? ""] },
    },
  };
}

async function describe(
  settings: Settings,
  question: ReturnType<typeof questionOf>,
  bridge: Bridge,
): Promise<Method> {
  const { tp_size, pp_size, moe_tp_size, moe_ep_size, attention_dp_size: attentionDp } = question.shared;
  const found = await bridge.ask<Described>({ do: "describe", ...question });
  if (found.error)
    throw invalidOption("method", `aiconfigurator refuses this set-up: ${found.error.replace(/\s+/g, " ")}`);
  if (!found.kvTokens && settings.maxKvTokens === undefined)
    throw invalidOption(
      "maxKvTokens",
      `aiconfigurator finds no room for a KV cache: ${found.kvProblem ?? "use more GPUs"}`,
    );
  const { system, backend } = question;
  const deployment: Deployment = {
    ...{ source: "estimated", model: settings.model, numGpus: tp_size * pp_size * attentionDp },
    hardware: {
      gpu: system,
      weights: settings.weightDtype ?? "the model's",
      kvDtype: settings.kvDtype ?? "the model's",
      engine: `${backend} ${found.version}`,
      parallelism: `tp=${tp_size} pp=${pp_size} moe_tp=${moe_tp_size ?? "auto"} moe_ep=${moe_ep_size ?? "auto"}`,
    },
    maxKvTokens: found.kvTokens && found.kvTokens * attentionDp,
    maxContextLength: found.context,
    settings: {
      method: "aiconfigurator",
      aiconfigurator: found.package,
      system,
      backend,
      backendVersion: found.version,
      ...found.shared,
    },
    warnings: [],
  };
  return {
    deployment,
    async measure(point) {
      const { kind, isl, osl, concurrency } = point;
      const startedAt = new Date();
      // Its batch is that of one rank.
      const batch =
        kind === "decode"
          ? { mode: "static_gen", batch_size: concurrency / attentionDp }
          : { mode: "static_ctx", batch_size: 1 };
      const answer = await bridge.ask<{ ttft: number; tpot: number; perGpu: number }>({
        ...{ do: "measure", ...question, shared: found.shared, version: found.version },
        ...{ isl, osl, ...batch },
      });
      const latencyMs = kind === "decode" ? answer.tpot : answer.ttft;
      if (!(latencyMs > 0))
        return failedOutcome(
          point,
          deployment,
          "aiconfigurator",
          answer.error ?? "it gave no time",
          startedAt,
        );
      const rate =
        kind === "decode" ? answer.perGpu : perGpu(point, latencyMs, attentionDp, deployment.numGpus);
      return { case: caseOf(point, deployment, [{ latencyMs, perGpu: rate }], startedAt), warnings: [] };
    },
    expectedMs: () => POINT_MS,
    close: bridge.close,
  };
}
