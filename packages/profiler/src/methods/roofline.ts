// Estimates each point with @llmkit/model's roofline, from the model's config and the GPU's data sheet.
import { formatBytes } from "@llmkit/core";
import {
  findGpuSheet,
  type GpuSheet,
  gpuSheets,
  kvCache,
  loadModel,
  ModelError,
  type ModelShape,
  roofline,
  type WeightDtype,
  weightDtypes,
} from "@llmkit/model";
import { modelWarnings } from "@llmkit/sizing/pools";
import { ProfilerError } from "../error.js";
import type { ProfileSettings } from "../options.js";
import { caseOf, type Deployment, type Method, throughputPerGpu } from "./method.js";

/** The link of a GPU that has no data sheet: what PCIe 4.0 x16 gives in practice. */
const PCIE_BYTES_PER_S = 25e9;
/** Tensor cores that have FP8 run it at twice their 16-bit rate. */
const FP8_SPEEDUP = 2;

export async function openRoofline(settings: ProfileSettings): Promise<Method> {
  const {
    model = "",
    attentionDpSize = 1,
    numGpus = attentionDpSize,
    weightDtype,
    kvDtype,
    signal,
  } = settings;
  const gpu = gpuOf(settings);
  const shape = await loadModel(model, { revision: settings.revision, signal }).catch((cause) => {
    throw cause instanceof ModelError ? badModel(cause) : cause;
  });
  const estimator = rooflineOf(shape, gpu, settings);
  if (estimator.kvTokens === 0 && settings.maxKvTokens === undefined) {
    const sizes = `${formatBytes(estimator.weightBytes)} on each GPU of ${formatBytes(gpu.memoryBytes)}`;
    const message = `the weights take ${sizes}, which leaves no KV cache; use more GPUs or a smaller weight dtype`;
    throw ProfilerError.blameOption("numGpus", message);
  }
  const deployment: Deployment = {
    source: "estimated",
    model,
    numGpus,
    attentionDpSize,
    hardware: {
      gpu: gpuLabel(gpu),
      weights: weightsLabel(shape, weightDtype),
      kvDtype: kvCache(shape, { dtype: kvDtype }).dtype,
    },
    maxKvTokens: estimator.kvTokens,
    maxContextLength: shape.maxContext ?? undefined,
    settings: { method: "roofline", gpu, weightDtype, kvDtype },
    warnings: modelWarnings(shape),
  };
  return {
    deployment,
    async measure(point) {
      const { kind, isl, osl, concurrency } = point;
      const meanContext = isl + osl / 2;
      const latencyMs =
        kind === "decode" ? estimator.decodeMs(concurrency, meanContext) : estimator.prefillMs(isl);
      const perGpu = throughputPerGpu(point, latencyMs, attentionDpSize, numGpus);
      return { case: caseOf(point, deployment, [{ latencyMs, perGpu }], new Date()), warnings: [] };
    },
    expectedMs: () => 0,
    close: async () => {},
  };
}

/** The named GPU's data sheet, with the figures that the options replace. */
function gpuOf({ gpu, gpuMemoryBytes, gpuBandwidth, gpuTflops }: ProfileSettings): GpuSheet {
  const sheet = gpu === undefined ? undefined : findGpuSheet(gpu);
  const memoryBytes = gpuMemoryBytes ?? sheet?.memoryBytes;
  const bandwidthBytesPerS = gpuBandwidth ? 1e9 * gpuBandwidth : sheet?.bandwidthBytesPerS;
  const flops = gpuTflops ? 1e12 * gpuTflops : sheet?.flops;
  if (!memoryBytes || !bandwidthBytesPerS || !flops) {
    const known = gpuSheets.map(({ name }) => name).join(", ");
    const problem = gpu === undefined ? "the roofline needs a GPU" : `unknown GPU ${JSON.stringify(gpu)}`;
    throw ProfilerError.blameOption(
      "gpu",
      `${problem}; name one of ${known}, or give its memory, bandwidth and TFLOP/s`,
    );
  }
  return {
    ...sheet,
    name: sheet?.name ?? gpu ?? "GPU",
    memoryBytes,
    bandwidthBytesPerS,
    flops,
    fp8Flops: sheet?.fp8Flops && FP8_SPEEDUP * flops,
    fp4Flops: sheet?.fp4Flops && (sheet.fp4Flops / sheet.flops) * flops,
    hasDirectLink: sheet?.hasDirectLink ?? false,
    linkBytesPerS: sheet?.linkBytesPerS ?? PCIE_BYTES_PER_S,
  };
}

function rooflineOf(
  shape: ModelShape,
  gpu: GpuSheet,
  { attentionDpSize = 1, numGpus = attentionDpSize, weightDtype, kvDtype }: ProfileSettings,
): ReturnType<typeof roofline> {
  try {
    return roofline(shape, { gpu, gpus: numGpus, attentionDp: attentionDpSize, weightDtype, kvDtype });
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    if (error.code === "unsupported-quantization") throw badModel(error);
    // The layouts that a roofline refuses are those whose KV dtype it cannot tell.
    throw ProfilerError.blameOption(
      error.code === "unsupported-layout" ? "kvDtype" : "numGpus",
      error.message,
    );
  }
}

function badModel(cause: ModelError): ProfilerError {
  return new ProfilerError("bad-model", cause.message, { option: "model", cause });
}

/** The GPU's name, and its figures too unless they are its data sheet's. */
function gpuLabel({ name, memoryBytes, bandwidthBytesPerS, flops }: GpuSheet): string {
  const sheet = findGpuSheet(name);
  const matchesSheet =
    sheet?.memoryBytes === memoryBytes &&
    sheet.bandwidthBytesPerS === bandwidthBytesPerS &&
    sheet.flops === flops;
  const figures = `${formatBytes(memoryBytes)}, ${bandwidthBytesPerS / 1e9} GB/s, ${flops / 1e12} TFLOP/s`;
  return matchesSheet ? name : `${name} (${figures})`;
}

function weightsLabel({ dtype, quantization }: ModelShape, weightDtype: WeightDtype | undefined): string {
  if (weightDtype) return weightDtype;
  if (!quantization) return dtype;
  const { method, bits } = quantization;
  return weightDtypes.some((name) => name === method) ? method : `${bits}-bit ${method}`;
}
