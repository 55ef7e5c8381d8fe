// The versions of the engines, and of the libraries under them, that a Python has installed.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { MIB, type SpawnOptions } from "@llmkit/core";
import { launchableEngines } from "./list.js";

const TIMEOUT_MS = 30_000;
/** A Python's start-up scripts may print anything before our line. */
const MAX_OUTPUT_BYTES = 64 * MIB;

/** Libraries that several engines run on. */
const SHARED_PACKAGES = { flashinfer: ["flashinfer-python"], torch: ["torch"] };

/** The distributions to look for, by the key under which `pythonVersions` gives the first that it finds. */
export const pythonPackages: Readonly<Record<string, readonly string[]>> = collectPackages();

function collectPackages(): Record<string, string[]> {
  const tables = launchableEngines.map(({ installation }) => installation.pythonPackages ?? {});
  const packages: Record<string, string[]> = {};
  for (const table of [...tables, SHARED_PACKAGES]) {
    for (const [key, names] of Object.entries(table)) {
      packages[key] = [...(packages[key] ?? []), ...names];
    }
  }
  return packages;
}

// The script reads metadata only, since importing torch takes seconds and opens the GPU.
const SCRIPT = `
import importlib.metadata as metadata, importlib.util, json, pathlib, platform, runpy
found = {"python": platform.python_version()}
for key, names in ${JSON.stringify(pythonPackages)}.items():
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

/** The versions of Python, of CUDA and of `pythonPackages`. Empty where Python does not answer, since they only inform. */
export async function pythonVersions(
  python: string,
  { cwd, env }: SpawnOptions,
): Promise<Record<string, string | null>> {
  try {
    const { stdout } = await promisify(execFile)(python, ["-c", SCRIPT], {
      cwd,
      env: { ...process.env, ...env },
      signal: AbortSignal.timeout(TIMEOUT_MS),
      maxBuffer: MAX_OUTPUT_BYTES,
    });
    const lastLine = stdout.trim().split("\n").at(-1) ?? "";
    return JSON.parse(lastLine);
  } catch {
    return {};
  }
}
