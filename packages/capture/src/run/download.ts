// Downloads a suite's models before its first server starts. A download inside a start would count against the
// start's time limit, and its failure could pass for a failure that the suite expects.
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf } from "@llmkit/core";
import { type LaunchOptions, runToEnd } from "@llmkit/launcher";
import type { Warning } from "@llmkit/results";
import type { RunPlan } from "../suite/types.js";
import type { RunContext } from "./context.js";

// The second download is for draft models that have no safetensors.
const DOWNLOAD_SCRIPT = `
import pathlib, sys
from huggingface_hub import snapshot_download
folder = snapshot_download(sys.argv[1], allow_patterns=["*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken", "*.py", "*.safetensors"])
if not any(pathlib.Path(folder).glob("*.safetensors")):
    snapshot_download(sys.argv[1], allow_patterns=["*.bin", "*.pt"])
`;
const OFFLINE_ENV = { HF_HUB_OFFLINE: "1", TRANSFORMERS_OFFLINE: "1" };

/** The models under the suite's `prefetch` that a planned server names, as its model or in a flag. */
export function modelsToFetch({ suite, experiments }: RunPlan): string[] {
  const named = experiments.flatMap(({ launch }) => {
    const flagValues = (launch?.args ?? []).map((arg) => arg.replace(/^--[\w-]+=/, ""));
    return [launch?.model, ...flagValues];
  });
  return [...new Set(suite.prefetch)].filter((model) => named.includes(model));
}

/** Adds a warning for each download that fails. Once every server's model is here, the servers run offline. */
export async function prefetch(run: RunContext, python: string, warnings: Warning[]): Promise<void> {
  const { plan, settings } = run;
  const { launch = {}, masker } = plan.experiments[0];
  const models = modelsToFetch(plan).filter((model) => !existsSync(resolve(plan.file.folder, model)));
  let hasFailed = false;
  for (const model of models) {
    settings.onProgress?.({ phase: "fetching", model });
    try {
      await downloadModel(python, model, launch, settings.signal);
    } catch (error) {
      settings.signal?.throwIfAborted();
      hasFailed = true;
      const message = masker.mask(`${model} was left for the server to fetch: ${messageOf(error)}`);
      warnings.push({ code: "prefetch-failed", severity: "note", message });
    }
  }
  const coversAllServers = plan.experiments.every((each) => models.includes(each.launch?.model ?? ""));
  if (coversAllServers && !hasFailed) run.unrecordedEnv = OFFLINE_ENV;
}

/** Uses the engine's own hub client, so that the files land where the engine looks. Throws Python's last error. */
async function downloadModel(
  python: string,
  model: string,
  launch: LaunchOptions,
  signal?: AbortSignal,
): Promise<void> {
  const scratch = await mkdtemp(join(tmpdir(), "llmkit-download-"));
  const stderrFile = join(scratch, "stderr");
  try {
    const { status } = await runToEnd({
      argv: [python, "-c", DOWNLOAD_SCRIPT, model],
      env: { ...process.env, ...launch.env },
      cwd: launch.cwd,
      stdoutFile: join(scratch, "stdout"),
      stderrFile,
      signal: signal ?? new AbortController().signal,
    });
    if (status === 0) return;
    const lines = (await readFile(stderrFile, "utf8")).trim().split(/[\r\n]+/);
    const lastError = lines.findLast((line) => /^[\w.]+(Error|Exception):/.test(line)) ?? lines.at(-1);
    throw new Error(lastError || `Python ended with ${status}`);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
