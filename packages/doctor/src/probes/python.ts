import type { Finding, ProbeTask } from "../types.js";
import { execute, findVersionLine } from "./execute.js";

// The script marks its answer, because a package may print anything as it loads.
const ABSENT = "llmkit absent";
const FOUND = "llmkit found";

// It imports for real, since a package that is installed can still lack a library or mismatch its PyTorch.
const IMPORT_SCRIPT = `
import importlib, importlib.metadata as metadata, importlib.util, sys
package = sys.argv[1].split(".")[0]
if importlib.util.find_spec(package) is None:
    print("\\n${ABSENT}")
    sys.exit()
for module in sys.argv[1:]:
    importlib.import_module(module)
version = str(getattr(sys.modules[package], "__version__", None) or metadata.version(package))
torch = sys.modules.get("torch")
if torch:
    version += f", PyTorch {torch.__version__} with {torch.cuda.device_count()} GPUs"
print("\\n${FOUND}", package, version)
`;

/** Imports the modules in this Python. The finding is about the package of the first. */
export async function probeImports(
  python: string,
  modules: readonly string[],
  task: ProbeTask,
): Promise<Finding> {
  const lines = await execute(task, [python, "-c", IMPORT_SCRIPT, ...modules]);
  if (lines.includes(ABSENT)) {
    const [packageName] = modules[0].split(".");
    return { status: "unavailable", detail: `${python} has no ${packageName}` };
  }
  const answer = findVersionLine(lines, new RegExp(`^${FOUND} `));
  return { status: "ok", detail: answer.slice(`${FOUND} `.length) };
}
