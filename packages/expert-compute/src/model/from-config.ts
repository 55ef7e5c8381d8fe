// Works out what a model's routed experts look like from its Hugging Face config.
import type { ExpertQuantization, ModelExperts } from "@llmkit/model";
import type { Warning } from "@llmkit/results";
import { ExpertError } from "../error.js";
import { layoutOf } from "../quantized/formats.js";
import type { ExpertShape } from "../shape.js";
import type { QuantizedFormat } from "../weight-format.js";
import type { MoeModel } from "./types.js";

/** `option` is blamed for a fault in the config. */
export async function loadConfig(
  source: string,
  option: string,
  hubOptions: { revision?: string; signal?: AbortSignal },
): Promise<ModelExperts> {
  // The package is loaded only here, so that a single expert starts without it.
  const { loadExperts, ModelError } = await import("@llmkit/model");
  return loadExperts(source, hubOptions).catch((cause) => {
    if (!(cause instanceof ModelError)) throw cause;
    const code = cause.code === "no-experts" ? "unsupported-model" : "bad-model";
    throw new ExpertError(code, cause.message, { cause, option });
  });
}

/** The model in its dtype, whatever its quantisation. */
export function modelOf(config: ModelExperts, hasCheckpoint: boolean, option: string): MoeModel {
  const refusal = whyUnsupported(config, hasCheckpoint);
  if (refusal) throw new ExpertError("unsupported-model", refusal, { option });
  const { activation } = config;
  const isPlain = activation?.kind === "silu" && activation.gateLimit === undefined;
  return {
    hiddenSize: config.inputSize,
    intermediateSize: config.intermediateSize,
    dtype: config.dtype,
    activation: isPlain ? undefined : (activation ?? undefined),
    hasBiases: config.hasBiases || undefined,
    numExperts: config.routedExperts,
    topK: config.topK,
    moeLayers: config.moeLayerIndices,
    quantization: config.quantization ?? undefined,
    warnings: warningsOf(config),
  };
}

/** A clamp or a routing weight costs next to nothing, so they matter only where the answers are a checkpoint's. */
function whyUnsupported(config: ModelExperts, hasCheckpoint: boolean): string | undefined {
  if (!config.activation || (hasCheckpoint && !config.isActivationExact)) {
    return `the model's experts have ${config.expertDifference}, which is not computed`;
  }
  if (hasCheckpoint && config.routingScalesInputs) {
    return "the model's routing weights scale its experts' inputs, and a weighted sum would give other answers";
  }
  return undefined;
}

function warningsOf(config: ModelExperts): Warning[] {
  const warnings: Warning[] = config.warning ? [config.warning] : [];
  if (!config.knownFamily) {
    const message = "the model's family is not known, so its config's keys are taken in their usual sense";
    warnings.push({ code: "unknown-family", severity: "note", message });
  }
  return warnings;
}

/** The format that a config gives most of its experts, as a shape states it. Throws if that is not computed. */
export function formatOfConfig(
  { quantization, hiddenSize, intermediateSize }: MoeModel,
  option: string,
): Pick<ExpertShape, "weightFormat" | "groupSize"> {
  if (!quantization || quantization.format === null) return {};
  const { method, format } = quantization;
  const weightFormat = format && nameOfFormat(method, format);
  if (!format || !weightFormat) {
    const name = format ? `${method} with ${format.isInteger ? "int" : "fp"}${format.bits} weights` : method;
    const message = `the model's quantisation is ${name}, which is not computed; choose another weight format`;
    throw new ExpertError("unsupported-model", message, { option });
  }
  const groupSize = Math.min(format.span.columns, Math.max(hiddenSize, intermediateSize));
  return { weightFormat, groupSize: groupSize === layoutOf(weightFormat).groupSize ? undefined : groupSize };
}

function nameOfFormat(
  method: string,
  { bits, isInteger, span }: NonNullable<ExpertQuantization["format"]>,
): QuantizedFormat | undefined {
  if (method === "bitsandbytes") return undefined;
  if (bits === 8) return isInteger ? undefined : "fp8";
  if (bits !== 4) return undefined;
  if (isInteger) return method === "gptq" || method === "awq" ? method : "int4";
  return (["mxfp4", "nvfp4"] as const).find((name) => layoutOf(name).groupSize === span.columns);
}
