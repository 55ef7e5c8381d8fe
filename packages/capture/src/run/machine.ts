// Whether this machine can run a suite, and what environment.json says of it.
import { cpus, machine, totalmem } from "node:os";
import { findProgram, GIB, MIB, pythonOf, stampOf } from "@llmkit/core";
import { pythonPackages, pythonVersions } from "@llmkit/engines";
import type { LaunchOptions } from "@llmkit/launcher";
import { findVisibleGpus, type Gpu, readGpuField } from "@llmkit/system";
import { CaptureError } from "../error.js";
import type { CaptureSettings } from "../options.js";
import type { RunPlan } from "../suite/types.js";

export interface MachineCheck {
  /** Why the suite cannot run here. */
  missing?: string;
  environment: Record<string, unknown>;
  /** It changes when the engine or the GPU does. An experiment's fingerprint hashes it. */
  identity: unknown;
  /** The engine's Python, if it has one. */
  python?: string;
}

export async function inspectMachine(plan: RunPlan, settings: CaptureSettings): Promise<MachineCheck> {
  const { launch } = plan.experiments[0];
  const { simulate = false } = settings;
  // A running server may be anywhere, so this machine says nothing of it.
  if (!launch) return { environment: {}, identity: simulate };
  const host = { cpu: cpus()[0]?.model.trim(), machine: machine() };
  if (simulate || !launch.command) return { environment: host, identity: simulate };

  const { command } = launch;
  const program = findProgram(command[0], launch);
  // A program that the user named is never a reason to skip.
  if (!program && settings.program !== undefined) {
    throw CaptureError.blameOption("program", `${command[0]} is no executable file, nor a command on PATH`);
  }
  const python = program && (await pythonOf(program, launch));
  const [versions, gpu] = await Promise.all([python ? pythonVersions(python, launch) : {}, firstGpu(launch)]);
  return {
    missing: missingPlatform() ?? missingEngine(command, program, versions) ?? missingGpu(plan, gpu),
    environment: { ...versions, ...(gpu && (await describeGpu(gpu))), ...host },
    identity: [program, program && stampOf(program), versions, gpu],
    python,
  };
}

async function firstGpu({ env }: LaunchOptions): Promise<Gpu | undefined> {
  return (await findVisibleGpus(env)).at(0);
}

function missingPlatform(): string | undefined {
  return process.platform === "win32" ? "starting a server needs Linux, macOS or WSL" : undefined;
}

/** `program` is the path of the command's first word, if it was found. */
function missingEngine(
  [name, flag, module]: readonly string[],
  program: string | undefined,
  versions: object,
): string | undefined {
  if (!program) {
    return `the ${name} command is ${name.includes("/") ? "not an executable file" : "not on PATH"}`;
  }
  // Under `python -m`, the program is there even where the engine is not.
  const packageName = flag === "-m" ? module?.split(".")[0] : undefined;
  if (packageName === undefined || !Object.hasOwn(pythonPackages, packageName)) return undefined;
  const hasAnswered = "python" in versions;
  return hasAnswered && !(packageName in versions)
    ? `${packageName} is not installed for ${program}`
    : undefined;
}

function missingGpu({ suite, profile }: RunPlan, gpu?: Gpu): string | undefined {
  const neededGib = suite.requires?.["gpu-memory-gib"];
  if (!neededGib || (gpu && memoryGib(gpu) >= neededGib)) return undefined;
  const subject = profile ? `the ${profile} profile` : "the suite";
  const found = gpu ? `${gpu.name} has ${memoryGib(gpu).toFixed(1)}` : "nvidia-smi shows none";
  return `${subject} needs an NVIDIA GPU with at least ${neededGib} GiB of memory, and ${found}`;
}

/** A GPU that reports no memory of its own, such as the GB10, shares the host's. */
function memoryGib({ memoryBytes = totalmem() }: Gpu): number {
  return memoryBytes / GIB;
}

async function describeGpu(gpu: Gpu): Promise<Record<string, unknown>> {
  const [capability, freeMib] = await Promise.all([
    readGpuField(gpu, "compute_cap"),
    readGpuField(gpu, "memory.free"),
  ]);
  const rounded = (gib: number): number => Number(gib.toFixed(1));
  return {
    driver: gpu.driver,
    gpu: gpu.name,
    compute_capability: capability,
    gpu_memory_total_gib: rounded(memoryGib(gpu)),
    gpu_memory_free_gib_at_start: freeMib === undefined ? undefined : rounded((Number(freeMib) * MIB) / GIB),
  };
}
