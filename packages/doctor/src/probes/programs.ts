// The probes of outside programs.
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { formatBytes, groupBy } from "@llmkit/core";
import { findLaunchableEngine } from "@llmkit/engines";
import { compile, type Gpu, listGpus } from "@llmkit/system";
import type { Finding, ProbeTask } from "../types.js";
import { execute, findVersionLine, ifInstalled, makeWorkFolder } from "./execute.js";
import { probeInferenceEngine } from "./inference-engine.js";
import { probeImports } from "./python.js";

type Probe = (task: ProbeTask) => Promise<Finding>;

const probes: Record<string, Probe | undefined> = {
  "nvidia-smi": (task) => ifInstalled("nvidia-smi", (program) => probeNvidiaSmi(program, task)),
  flock: (task) => ifInstalled("flock", (program) => probeFlock(program, task)),
  compiler: probeCompiler,
  aiconfigurator: (task) =>
    ifInstalled(task.python, (python) => probeImports(python, ["aiconfigurator.cli.api"], task)),
  // Starting a job would use the network, so these two are only asked for their version.
  mpirun: (task) => ifInstalled("mpirun", (program) => probeVersion([program], task)),
  srun: (task) => ifInstalled("srun", (program) => probeSrun(program, task)),
};

export function findProgramProbe(name: string): Probe | undefined {
  const engine = findLaunchableEngine(name);
  return engine ? (task) => probeInferenceEngine(engine, task) : probes[name];
}

async function probeVersion(
  command: readonly string[],
  task: ProbeTask,
  env?: Record<string, string>,
): Promise<Finding> {
  const lines = await execute(task, [...command, "--version"], env);
  return { status: "ok", detail: findVersionLine(lines) };
}

async function probeNvidiaSmi(program: string, task: ProbeTask): Promise<Finding> {
  const gpus = await listGpus();
  if (gpus.length === 0) {
    // `listGpus` hides a failure. Running the program again throws it in the program's own words.
    await execute(task, [program, "-L"]);
    return { status: "unavailable", detail: "it lists no GPU" };
  }
  const counts = groupBy(gpus, describeGpu).map((same) => `${same.length} x ${describeGpu(same[0])}`);
  return { status: "ok", detail: `${counts.join(", ")}, driver ${gpus[0].driver}` };
}

function describeGpu({ name, memoryBytes }: Gpu): string {
  return memoryBytes ? `${name} (${formatBytes(memoryBytes)})` : name;
}

/** Takes a lock, and while holding it tries to take it again from a second process. */
async function probeFlock(program: string, task: ProbeTask): Promise<Finding> {
  const takeLock = [program, "-n", join(task.storageScratch, "lock")];
  const reportEntry = 'if "$@" /bin/sh -c :; then echo entered; fi';
  const lines = await execute(task, [...takeLock, "/bin/sh", "-c", reportEntry, "sh", ...takeLock]);
  if (lines[0] === "entered") throw new Error("a lock lets a second process in");
  if (lines.length > 0) throw new Error(lines[0]);
  return { status: "ok", detail: "a lock keeps out a second process on this machine" };
}

const CXX17_PROGRAM = `#include <optional>
#include <thread>
int main() { std::optional<int> n; std::thread([&] { n = 0; }).join(); return *n; }
`;

/** Compiles and links a small program as the addons are. */
function probeCompiler(task: ProbeTask): Promise<Finding> {
  const [compiler, ...compilerArgs] = (process.env.CXX || "c++").trim().split(/\s+/);
  return ifInstalled(compiler, async (program) => {
    const folder = await makeWorkFolder(task);
    await writeFile(join(folder, "probe.cc"), CXX17_PROGRAM);
    const flags = process.platform === "linux" ? ["-static-libstdc++", "-static-libgcc"] : [];
    await compile({ folder, sources: [{ file: "probe.cc" }], output: join(folder, "probe"), flags });
    return probeVersion([program, ...compilerArgs], task);
  });
}

async function probeSrun(program: string, task: ProbeTask): Promise<Finding> {
  // Without a configuration, even --version asks DNS for the controller.
  const config = join(await makeWorkFolder(task), "slurm.conf");
  await writeFile(config, "ClusterName=none\nSlurmctldHost=localhost(127.0.0.1)\n");
  return probeVersion([program], task, { SLURM_CONF: config });
}
