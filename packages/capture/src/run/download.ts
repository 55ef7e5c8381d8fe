// The engine as it is installed here: its program, and the Python behind it.
import { execFile } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { basename, delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import type { LaunchOptions } from "@llmkit/launcher";

// Reads metadata only, since importing torch takes seconds and opens the GPU.
const VERSIONS = `
import importlib.metadata as metadata, importlib.util, json, pathlib, platform, runpy
found = {"python": platform.python_version()}
for key, names in {"sglang": ["sglang", "sglang-kt"], "sglang_kernel": ["sglang-kernel", "sgl-kernel"],
                   "vllm": ["vllm"], "flashinfer": ["flashinfer-python"], "torch": ["torch"]}.items():
    for name in names:
        try:
            found.setdefault(key, metadata.version(name))
        except metadata.PackageNotFoundError:
            pass
if "torch" in found:
    build = runpy.run_path(str(pathlib.Path(importlib.util.find_spec("torch").origin).with_name("version.py")))
    found.update(torch=build["__version__"], cuda=build.get("cuda"))
print(json.dumps(found))
`;

// Some draft models have no safetensors.
const DOWNLOAD = `
import pathlib, sys
from huggingface_hub import snapshot_download
folder = snapshot_download(sys.argv[1], allow_patterns=["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken", "*.py", "*.safetensors"])
if not any(pathlib.Path(folder).glob("*.safetensors")):
    snapshot_download(sys.argv[1], allow_patterns=["*.bin", "*.pt"])
`;

export function findProgram(name: string, { cwd = ".", env }: LaunchOptions): string | undefined {
  const folders = name.includes("/") ? ["."] : (env?.PATH ?? process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => resolve(cwd, folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

const isPython = (path: string): boolean => /^python[\d.]*$/.test(basename(path));

/** The interpreter that runs a program, if one does. */
export async function pythonOf(program: string, launch: LaunchOptions): Promise<string | undefined> {
  if (isPython(program)) return program;
  const file = await open(program).catch(() => undefined);
  const start = await file?.read(Buffer.alloc(512), 0, 512, 0).finally(() => file.close());
  const [first = "", second = ""] = start?.buffer.toString().split("\n") ?? [];
  if (!first.startsWith("#!")) return undefined;
  // Where its path is too long for the first line, pip and uv start Python from a shell.
  if (second.startsWith("'''exec'")) return findProgram(join(dirname(program), "python"), launch);
  const named = first.slice(2).trim().split(/\s+/).find(isPython);
  return named && findProgram(named, launch);
}

function runPython(python: string, script: string[], { cwd, env }: LaunchOptions, signal?: AbortSignal) {
  return promisify(execFile)(python, ["-c", ...script], {
    cwd,
    env: { ...process.env, ...env },
    signal,
    maxBuffer: 2 ** 26,
  });
}

/** Empty where Python does not answer: the versions only inform. */
export async function pythonVersions(
  python: string,
  launch: LaunchOptions,
): Promise<Record<string, string | null>> {
  return runPython(python, [VERSIONS], launch, AbortSignal.timeout(30_000))
    .then(({ stdout }) => JSON.parse(stdout.trim().split("\n").at(-1) ?? ""))
    .catch(() => ({}));
}

/** With the engine's own hub client, so that the files land where it looks. Throws Python's last words. */
export async function downloadModel(
  python: string,
  model: string,
  launch: LaunchOptions,
  signal?: AbortSignal,
): Promise<void> {
  await runPython(python, [DOWNLOAD, model], launch, signal).catch((cause) => {
    signal?.throwIfAborted();
    const lines: string[] = String(cause.stderr)
      .trim()
      .split(/[\r\n]+/);
    throw new Error(lines.findLast((line) => /^[\w.]+(Error|Exception):/.test(line)) ?? lines.at(-1), {
      cause,
    });
  });
}
