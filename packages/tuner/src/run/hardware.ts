// The GPUs that a tuning is for: those that nvidia-smi finds, or those that the options describe.
import { cpus, hostname, totalmem } from "node:os";
import { MIB, maxOf, minOf, sum } from "@llmkit/core";
import { findGpuSheet, gpuSheets } from "@llmkit/model";
import type { TuningHardware } from "@llmkit/results";
import { findVisibleGpus, type Gpu, gpuOrderEnv, readGpuField } from "@llmkit/system";
import { adapterOf } from "../engines/list.js";
import { TunerError } from "../error.js";
import type { TunerSettings } from "../options.js";

/** These figures and their order are part of a saved tuning's folder name, so they must not follow the data sheets. */
const SIMULATED_GPU = {
  name: "rtx-4090",
  memoryBytes: 24_564 * MIB,
  bandwidthBytesPerS: 1008e9,
  flops: 165e12,
  fp8Flops: 330e12,
  linkBytesPerS: 25e9,
};

type GpuDescription = TuningHardware["gpus"][number];

export interface TuningMachine {
  hardware: TuningHardware;
  /** The GPUs that the server will use, of those that nvidia-smi reports. */
  foundGpus: Gpu[];
  /** What the estimate may fill: the smallest GPU, or all of them for an engine that uses all. */
  capacityBytes?: number;
  /** What other processes hold as the run starts. */
  usedBytes?: number;
  /** Changes when the answer may. It is part of a saved tuning's folder name. */
  identity: unknown;
}

/** Makes the server's GPU 0 the one that nvidia-smi watches. */
export async function withGpusInBusOrder(settings: TunerSettings): Promise<TunerSettings> {
  const order = settings.simulate ? {} : await gpuOrderEnv(settings.env);
  return Object.keys(order).length > 0 ? { ...settings, env: { ...settings.env, ...order } } : settings;
}

export async function inspectMachine(settings: TunerSettings): Promise<TuningMachine> {
  const { simulate, tensorParallelSize } = settings;
  const { usesAllGpus = false } = adapterOf(settings.engine);
  const visible = simulate ? [] : await findVisibleGpus(settings.env);
  const foundGpus = usesAllGpus ? visible : visible.slice(0, tensorParallelSize);
  const described = describedGpu(settings);
  const gpus: GpuDescription[] = described
    ? Array(tensorParallelSize).fill(described)
    : foundGpus.map(({ name, memoryBytes, driver }) => ({ name, memoryBytes, driver }));

  let source: TuningHardware["source"] = "unknown";
  if (simulate) source = "simulated";
  else if (described) source = "described";
  else if (foundGpus.length > 0) source = "found";

  const cpu = cpus()[0]?.model.trim();
  // Without nvidia-smi, another GPU cannot be told from this one, but another machine can.
  const gpuIdentity = foundGpus.length > 0 ? foundGpus : [hostname(), gpus];
  return {
    hardware: { source, gpus, cpu, hostMemoryBytes: totalmem() },
    foundGpus,
    capacityBytes: capacityOf(gpus, usesAllGpus),
    usedBytes: await readUsedBytes(foundGpus),
    identity: simulate ? gpus : [gpuIdentity, cpu],
  };
}

function capacityOf(gpus: GpuDescription[], usesAllGpus: boolean): number | undefined {
  if (gpus.length === 0) return undefined;
  // A GPU that reports no memory of its own shares the host's.
  const sizes = gpus.map(({ memoryBytes = totalmem() }) => memoryBytes);
  return usesAllGpus ? sum(sizes) : minOf(sizes);
}

function describedGpu({ gpu, gpuMemoryBytes, simulate }: TunerSettings): GpuDescription | undefined {
  if (gpuMemoryBytes !== undefined) return { name: gpu ?? "GPU", memoryBytes: gpuMemoryBytes };
  if (gpu === undefined) return simulate ? SIMULATED_GPU : undefined;
  const sheet = findGpuSheet(gpu);
  if (sheet) return { name: sheet.name, memoryBytes: sheet.memoryBytes };
  const knownNames = gpuSheets.map(({ name }) => name).join(", ");
  const message = `unknown GPU ${JSON.stringify(gpu)}; give its memory, or one of ${knownNames}`;
  throw TunerError.blameOption("gpu", message);
}

/** The free memory of the fullest GPU. Undefined without nvidia-smi. */
export async function readFreeBytes(gpus: Gpu[]): Promise<number | undefined> {
  const sizes = await readBytes(gpus, "memory.free");
  return sizes.length > 0 ? minOf(sizes) : undefined;
}

/** The memory in use on the fullest GPU. Undefined without nvidia-smi. */
export async function readUsedBytes(gpus: Gpu[]): Promise<number | undefined> {
  const sizes = await readBytes(gpus, "memory.used");
  return sizes.length > 0 ? maxOf(sizes) : undefined;
}

async function readBytes(gpus: Gpu[], field: string): Promise<number[]> {
  const values = await Promise.all(gpus.map((gpu) => readGpuField(gpu, field)));
  return values.map((mib) => Number(mib) * MIB).filter(Number.isFinite);
}
