import { cpus, hostname, totalmem } from "node:os";
import { findGpuSheet, gpuSheets } from "@llmkit/model";
import { type Gpu, listGpus, readGpuField, visibleGpus } from "@llmkit/system";
import { invalidOption } from "../error.js";
import type { Settings } from "../settings.js";
import { MIB } from "../units.js";

export interface Hardware {
  /** `found` by nvidia-smi, `described` by the options, `simulated`, or `unknown`. */
  source: "found" | "described" | "simulated" | "unknown";
  gpus: { name: string; memoryBytes?: number; driver?: string }[];
  cpu?: string;
  hostMemoryBytes: number;
}

export interface Machine extends Hardware {
  /** Those that the server will use, of the ones that nvidia-smi reports. */
  found: Gpu[];
  /** What the estimate may fill: the smallest GPU, or for llama-server all of them. */
  capacityBytes?: number;
  /** What others hold as the run starts. */
  usedBytes?: number;
  /** Changes when the answer may. */
  identity: unknown;
}

export async function inspectHardware(settings: Settings): Promise<Machine> {
  const { engine, simulate, env, tensorParallelSize } = settings;
  const visible = simulate ? [] : visibleGpus(await listGpus(), env);
  const usesAll = engine === "llama-server";
  const found = usesAll ? visible : visible.slice(0, tensorParallelSize);
  const described = describedGpu(settings);
  const gpus: Hardware["gpus"] = described
    ? Array(tensorParallelSize).fill(described)
    : found.map(({ name, memoryBytes, driver }) => ({ name, memoryBytes, driver }));
  // A GPU that reports no memory of its own shares the host's.
  const sizes = gpus.map(({ memoryBytes = totalmem() }) => memoryBytes);
  const host = { cpu: cpus()[0]?.model.trim(), hostMemoryBytes: totalmem() };
  return {
    source: simulate ? "simulated" : described ? "described" : found.length > 0 ? "found" : "unknown",
    gpus,
    ...host,
    found,
    usedBytes: await usedBytes({ found }),
    capacityBytes:
      sizes.length === 0 ? undefined : usesAll ? sizes.reduce((a, b) => a + b) : Math.min(...sizes),
    // Without nvidia-smi another GPU cannot be told, but another machine can.
    identity: simulate ? gpus : [found.length > 0 ? found : [hostname(), gpus], host.cpu],
  };
}

function describedGpu({ gpu, gpuMemoryBytes, simulate }: Settings): Hardware["gpus"][number] | undefined {
  if (gpuMemoryBytes !== undefined) return { name: gpu ?? "GPU", memoryBytes: gpuMemoryBytes };
  if (gpu === undefined) return simulate ? findGpuSheet("rtx-4090") : undefined;
  const sheet = findGpuSheet(gpu);
  if (sheet) return { name: sheet.name, memoryBytes: sheet.memoryBytes };
  const known = gpuSheets.map(({ name }) => name).join(", ");
  throw invalidOption("gpu", `unknown GPU ${JSON.stringify(gpu)}; give its memory, or one of ${known}`);
}

async function readBytes({ found }: Pick<Machine, "found">, field: string): Promise<number[]> {
  const values = await Promise.all(found.map(({ index }) => readGpuField(index, field)));
  return values.map((mib) => Number(mib) * MIB).filter(Number.isFinite);
}

/** On the fullest GPU. Undefined without nvidia-smi. */
export async function freeBytes(machine: Machine): Promise<number | undefined> {
  const sizes = await readBytes(machine, "memory.free");
  return sizes.length > 0 ? Math.min(...sizes) : undefined;
}

/** On the fullest GPU. Undefined without nvidia-smi. */
export async function usedBytes(machine: Pick<Machine, "found">): Promise<number | undefined> {
  const sizes = await readBytes(machine, "memory.used");
  return sizes.length > 0 ? Math.max(...sizes) : undefined;
}
