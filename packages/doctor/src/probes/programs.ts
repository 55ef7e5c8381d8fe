import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { findProgram, formatBytes, pythonOf } from "@llmkit/core";
import { compile, listGpus } from "@llmkit/system";
import type { Finding, Task } from "../types.js";
import { execute, workFolder } from "./execute.js";

type Probe = (task: Task) => Promise<Finding>;

const ok = (detail: string): Finding => ({ status: "ok", detail });

function ifPresent(
  nameOf: string | ((task: Task) => string),
  probe: (program: string, task: Task) => Promise<Finding>,
): Probe {
  return async (task) => {
    const name = typeof nameOf === "string" ? nameOf : nameOf(task);
    const program = findProgram(name, {});
    if (program) return probe(program, task);
    return {
      status: "unavailable",
      detail: name.includes("/") ? `${name} is not a program` : `no ${name} on the PATH`,
    };
  };
}

function versionIn(lines: readonly string[], pattern = /\d+\.\d+/): string {
  const line = lines.find((each) => pattern.test(each));
  if (line === undefined)
    throw new Error(`it gave no version${lines.length > 0 ? `, but: ${lines[0]}` : ""}`);
  return line;
}

// Imports for real, since a package that is installed can still lack a library or mismatch its PyTorch.
const IMPORT = `
import importlib, importlib.metadata as metadata, importlib.util, sys
package = sys.argv[1].split(".")[0]
if importlib.util.find_spec(package) is None:
    print("\\nllmkit absent")
    sys.exit()
for module in sys.argv[1:]:
    importlib.import_module(module)
version = getattr(sys.modules[package], "__version__", None) or metadata.version(package)
torch = sys.modules.get("torch")
print("\\nllmkit found", package, str(version) + (f", PyTorch {torch.__version__} with {torch.cuda.device_count()} GPUs" if torch else ""))
`;

async function importIn(python: string, task: Task, modules: string[]): Promise<Finding> {
  const lines = await execute(task, [python, "-c", IMPORT, ...modules]);
  if (lines.includes("llmkit absent"))
    return { status: "unavailable", detail: `${python} has no ${modules[0].split(".")[0]}` };
  return ok(versionIn(lines, /^llmkit found /).slice("llmkit found ".length));
}

/** The Python behind an engine's command must load the server's own modules. */
const pythonEngine = (name: string, module: string): Probe =>
  ifPresent(name, async (program, task) => {
    const python = await pythonOf(program, {});
    // A wrapper, such as pyenv's, hides its Python.
    if (!python)
      return ok(versionIn(await execute(task, [program, name === "sglang" ? "version" : "--version"])));
    const finding = await importIn(python, task, [module]);
    return finding.status === "ok" ? finding : { ...finding, status: "broken" };
  });

const CXX17 = `#include <optional>
#include <thread>
int main() { std::optional<int> n; std::thread([&] { n = 0; }).join(); return *n; }
`;

const compiler = (): string[] => (process.env.CXX || "c++").trim().split(/\s+/);

export const programProbes: Record<string, Probe | undefined> = {
  "nvidia-smi": ifPresent("nvidia-smi", async (program, task) => {
    const gpus = await listGpus();
    if (gpus.length === 0) {
      // For its own words.
      await execute(task, [program, "-L"]);
      return { status: "unavailable", detail: "it lists no GPU" };
    }
    const kinds = gpus.map(({ name, memoryBytes }) =>
      memoryBytes ? `${name} (${formatBytes(memoryBytes)})` : name,
    );
    const counted = [...new Set(kinds)].map(
      (kind) => `${kinds.filter((each) => each === kind).length} x ${kind}`,
    );
    return ok(`${counted.join(", ")}, driver ${gpus[0].driver}`);
  }),

  flock: ifPresent("flock", async (program, task) => {
    const lock = [program, "-n", join(task.storageScratch, "lock")];
    const second = 'if "$@" /bin/sh -c :; then echo entered; fi';
    const lines = await execute(task, [...lock, "/bin/sh", "-c", second, "sh", ...lock]);
    if (lines.length > 0)
      throw new Error(lines[0] === "entered" ? "a lock lets a second process in" : lines[0]);
    return ok("a lock keeps out a second process on this machine");
  }),

  compiler: ifPresent(
    () => compiler()[0],
    async (program, task) => {
      const folder = await workFolder(task);
      await writeFile(join(folder, "probe.cc"), CXX17);
      const flags = process.platform === "linux" ? ["-static-libstdc++", "-static-libgcc"] : [];
      await compile({ folder, sources: [{ file: "probe.cc" }], output: join(folder, "probe"), flags });
      return ok(versionIn(await execute(task, [program, ...compiler().slice(1), "--version"])));
    },
  ),

  "llama-server": ifPresent("llama-server", async (program, task) => {
    const version = versionIn(await execute(task, [program, "--version"]), /^version/);
    // This starts its GPU backends. Older builds lack the flag.
    const listed = await execute(task, [program, "--list-devices"]).catch((error) => {
      if (!/invalid argument|unknown argument/.test(error.message)) throw error;
    });
    const devices = listed?.flatMap((line) => /^\w+: (.+) \([1-9]\d* MiB/.exec(line)?.[1] ?? []);
    return ok(devices ? `${version}, on ${devices.join(", ") || "the CPU only"}` : version);
  }),

  sglang: pythonEngine("sglang", "sglang.srt.server_args"),
  vllm: pythonEngine("vllm", "vllm.engine.arg_utils"),
  ktransformers: ifPresent(
    ({ python }) => python,
    (python, task) => importIn(python, task, ["kt_kernel", "sglang.srt.server_args"]),
  ),
  aiconfigurator: ifPresent(
    ({ python }) => python,
    (python, task) => importIn(python, task, ["aiconfigurator.cli.api"]),
  ),

  // Starting a job would use the network, so these two only start.
  mpirun: ifPresent("mpirun", async (program, task) =>
    ok(versionIn(await execute(task, [program, "--version"]))),
  ),
  srun: ifPresent("srun", async (program, task) => {
    // Without a configuration, even --version asks DNS for the controller.
    const SLURM_CONF = join(await workFolder(task), "slurm.conf");
    await writeFile(SLURM_CONF, "ClusterName=none\nSlurmctldHost=localhost(127.0.0.1)\n");
    return ok(versionIn(await execute(task, [program, "--version"], { SLURM_CONF })));
  }),
};
