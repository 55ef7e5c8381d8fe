// Whether this machine can run a suite, and what environment.json says of it.
import { cpus, machine, totalmem } from "node:os";
import { findProgram, pythonOf, pythonVersions, stampOf } from "@llmkit/core";
import { type Gpu, listGpus, readGpuField, visibleGpus } from "@llmkit/system";
import { invalidOption } from "../error.js";
import type { CaptureOptions } from "../options.js";
import type { Plan } from "../suite/plan.js";

const GIB = 2 ** 30;

export interface Machine {
  /** Why the suite cannot run here. */
  missing?: string;
  environment: Record<string, unknown>;
  /** Changes when the engine or the GPU does. */
  identity: unknown;
  python?: string;
}

export async function inspectMachine(plan: Plan, options: CaptureOptions): Promise<Machine> {
  const { launch } = plan.experiments[0];
  const { simulate = false } = options;
  const own = { cpu: cpus()[0]?.model.trim(), machine: machine() };
  // A running server may be anywhere, so this machine says nothing of it.
  if (!launch?.command || simulate) return { environment: launch ? own : {}, identity: simulate };

  const [name, ...rest] = launch.command;
  const program = findProgram(name, launch);
  // A program that was named is never a reason to skip.
  if (!program && options.program !== undefined)
    throw invalidOption("program", `${name} is no executable file, nor a command on PATH`);
  const python = program && (await pythonOf(program, launch));
  const [versions, gpu] = await Promise.all([
    python ? pythonVersions(python, launch) : {},
    listGpus().then((gpus): Gpu | undefined => visibleGpus(gpus, launch.env)[0]),
  ]);
  const module = rest[0] === "-m" ? rest[1]?.split(".")[0] : undefined;
  const lacksModule =
    (module === "sglang" || module === "vllm") && "python" in versions && !(module in versions);
  const missingEngine = program
    ? lacksModule
      ? `${module} is not installed for ${program}`
      : undefined
    : `the ${name} command is ${name.includes("/") ? "not an executable file" : "not on PATH"}`;
  return {
    missing:
      process.platform === "win32"
        ? "starting a server needs Linux, macOS or WSL"
        : (missingEngine ?? missingGpu(plan, gpu)),
    environment: { ...versions, ...(gpu && (await describeGpu(gpu))), ...own },
    identity: [program, program && stampOf(program), versions, gpu],
    python,
  };
}

/** A GPU that reports no memory of its own, such as the GB10, shares the host's. */
function memoryGib({ memoryBytes = totalmem() }: Gpu): number {
  return memoryBytes / GIB;
}

function missingGpu({ suite, profile }: Plan, gpu?: Gpu): string | undefined {
  const needed = suite.requires?.["gpu-memory-gib"];
  if (!needed || (gpu && memoryGib(gpu) >= needed)) return undefined;
  const found = gpu ? `${gpu.name} has ${memoryGib(gpu).toFixed(1)}` : "nvidia-smi shows none";
  return `the ${profile ? `${profile} profile` : "suite"} needs an NVIDIA GPU with at least ${needed} GiB of memory, and ${found}`;
}

async function describeGpu(gpu: Gpu): Promise<Record<string, unknown>> {
  const [capability, freeMib] = await Promise.all(
    ["compute_cap", "memory.free"].map((field) => readGpuField(gpu.index, field)),
  );
  const rounded = (gib: number): number => Number(gib.toFixed(1));
  return {
    driver: gpu.driver,
    gpu: gpu.name,
    compute_capability: capability,
    gpu_memory_total_gib: rounded(memoryGib(gpu)),
    gpu_memory_free_gib_at_start: freeMib === undefined ? undefined : rounded(Number(freeMib) / 1024),
  };
}
