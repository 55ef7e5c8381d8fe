import { formatBytes } from "@llmkit/core";
import {
  findGpuSheet,
  type GpuSheet,
  gpuSheets,
  kvCache,
  kvDtypes,
  loadModel,
  ModelError,
  type ModelShape,
  roofline,
  type WeightDtype,
  weightDtypes,
} from "@llmkit/model";
import { invalidOption, ProfilerError } from "../error.js";
import type { Settings } from "../settings.js";
import { caseOf, type Deployment, type Method, perGpu } from "./method.js";

const PCIE_BYTES_PER_S = 25e9;

export async function openRoofline(settings: Settings): Promise<Method> {
  const { model = "", numGpus = 1, attentionDpSize: attentionDp, weightDtype, kvDtype, signal } = settings;
  const gpu = gpuOf(settings);
  const shape = await loadModel(model, { signal }).catch((cause) => {
    throw cause instanceof ModelError
      ? new ProfilerError("bad-model", cause.message, { option: "model", cause })
      : cause;
  });
  let line: ReturnType<typeof roofline>;
  try {
    line = roofline(shape, { gpu, gpus: numGpus, attentionDp, weightDtype, kvDtype });
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    if (error.code === "unsupported-quantization")
      throw new ProfilerError("bad-model", error.message, { option: "model", cause: error });
    throw invalidOption(optionToBlame(error, settings), error.message);
  }
  if (line.kvTokens === 0 && settings.maxKvTokens === undefined) {
    const sizes = `${formatBytes(line.weightBytes)} on each GPU of ${formatBytes(gpu.memoryBytes)}`;
    throw invalidOption(
      "numGpus",
      `the weights take ${sizes}, which leaves no KV cache; use more GPUs or a smaller weight dtype`,
    );
  }
  const unknown = {
    code: "unknown-family",
    message: "the model's family is not known, so its keys were read in their usual sense",
  };
  const deployment: Deployment = {
    ...{ source: "estimated", model, numGpus },
    hardware: {
      gpu: gpuLabel(gpu),
      weights: weightsLabel(shape, weightDtype),
      kvDtype: kvCache(shape, { dtype: kvDtype }).dtype,
    },
    maxKvTokens: line.kvTokens,
    maxContextLength: shape.maxContext ?? undefined,
    settings: { method: "roofline", gpu, weightDtype, kvDtype },
    warnings: [...(shape.knownFamily ? [] : [unknown]), ...(shape.warning ? [shape.warning] : [])],
  };
  return {
    deployment,
    async measure(point) {
      const { kind, isl, osl, concurrency } = point;
      const latencyMs = kind === "decode" ? line.decodeMs(concurrency, isl + osl / 2) : line.prefillMs(isl);
      const sample = { latencyMs, perGpu: perGpu(point, latencyMs, attentionDp, numGpus) };
      return { case: caseOf(point, deployment, [sample], new Date()), warnings: [] };
    },
    expectedMs: () => 0,
    close: async () => {},
  };
}

/** With its figures, unless they are its data sheet's. */
function gpuLabel({ name, memoryBytes, bandwidthBytesPerS, flops }: GpuSheet): string {
  const sheet = findGpuSheet(name);
  const isSheet =
    sheet?.memoryBytes === memoryBytes &&
    sheet.bandwidthBytesPerS === bandwidthBytesPerS &&
    sheet.flops === flops;
  const figures = `${formatBytes(memoryBytes)}, ${bandwidthBytesPerS / 1e9} GB/s, ${flops / 1e12} TFLOP/s`;
  return isSheet ? name : `${name} (${figures})`;
}

function weightsLabel({ dtype, quantization }: ModelShape, weightDtype: WeightDtype | undefined): string {
  if (weightDtype || !quantization) return weightDtype ?? dtype;
  const { method, bits } = quantization;
  return weightDtypes.some((name) => name === method) ? method : `${bits}-bit ${method}`;
}

function optionToBlame({ code }: ModelError, { weightDtype, kvDtype }: Settings): string {
  if (weightDtype && !weightDtypes.includes(weightDtype)) return "weightDtype";
  // The layouts that a roofline refuses are those whose KV dtype it cannot tell.
  return code === "unsupported-layout" || (kvDtype && !kvDtypes.includes(kvDtype)) ? "kvDtype" : "numGpus";
}

function gpuOf({ gpu, gpuMemoryBytes, gpuBandwidth, gpuTflops }: Settings): GpuSheet {
  const sheet = gpu === undefined ? undefined : findGpuSheet(gpu);
  const memoryBytes = gpuMemoryBytes ?? sheet?.memoryBytes;
  const bandwidthBytesPerS = gpuBandwidth ? 1e9 * gpuBandwidth : sheet?.bandwidthBytesPerS;
  const flops = gpuTflops ? 1e12 * gpuTflops : sheet?.flops;
  if (!memoryBytes || !bandwidthBytesPerS || !flops) {
    const known = gpuSheets.map(({ name }) => name).join(", ");
    const problem = gpu === undefined ? "the roofline needs a GPU" : `unknown GPU ${JSON.stringify(gpu)}`;
    throw invalidOption("gpu", `${problem}; name one of ${known}, or give its memory, bandwidth and TFLOP/s`);
  }
  return {
    ...{ name: sheet?.name ?? gpu ?? "GPU", memoryBytes, bandwidthBytesPerS, flops },
    fp8Flops: sheet?.fp8Flops && 2 * flops,
    linkBytesPerS: sheet?.linkBytesPerS ?? PCIE_BYTES_PER_S,
  };
}
