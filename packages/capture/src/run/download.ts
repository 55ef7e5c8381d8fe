import type { LaunchOptions } from "@llmkit/launcher";
import { runPython } from "@llmkit/system";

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
