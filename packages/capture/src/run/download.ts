import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type LaunchOptions, runToEnd } from "@llmkit/launcher";

// Some draft models have no safetensors.
const DOWNLOAD = `
import pathlib, sys
from huggingface_hub import snapshot_download
folder = snapshot_download(sys.argv[1], allow_patterns=["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken", "*.py", "*.safetensors"])
if not any(pathlib.Path(folder).glob("*.safetensors")):
    snapshot_download(sys.argv[1], allow_patterns=["*.bin", "*.pt"])
`;

/** With the engine's own hub client, so that the files land where it looks. Throws Python's last words. */
export async function downloadModel(
  python: string,
  model: string,
  launch: LaunchOptions,
  signal?: AbortSignal,
): Promise<void> {
  const scratch = await mkdtemp(join(tmpdir(), "llmkit-download-"));
  const stderrFile = join(scratch, "stderr");
  try {
    const { status } = await runToEnd({
      argv: [python, "-c", DOWNLOAD, model],
      env: { ...process.env, ...launch.env },
      cwd: launch.cwd,
      stdoutFile: join(scratch, "stdout"),
      stderrFile,
      signal: signal ?? new AbortController().signal,
    });
    if (status === 0) return;
    const lines = (await readFile(stderrFile, "utf8")).trim().split(/[\r\n]+/);
    const lastWords = lines.findLast((line) => /^[\w.]+(Error|Exception):/.test(line)) ?? lines.at(-1);
    throw new Error(lastWords || `Python ended with ${status}`);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
