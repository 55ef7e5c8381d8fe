import { type CommandContext, UsageError } from "@llmkit/cli-kit";
import { path } from "@llmkit/core";
import { compareFiles, findResultFiles, loadResult } from "@llmkit/results";
import { runGate } from "./gate.js";
import type { CompareCommandOptions } from "./options.js";

export async function compare(options: CompareCommandOptions, context: CommandContext): Promise<number> {
  const basePath = path.parse(options.base);
  const newPath = path.parse(options.new);
  if (!basePath || !newPath) {
    throw new UsageError("BASE and NEW must be files or folders; for a pipe, use /dev/stdin");
  }

  const files = await findResultFiles([basePath, newPath]);
  const labels = { base: options.base, new: options.new };
  return runGate(context, options, {
    unit: "repeats",
    inputs: await withoutEarlierVerdict(files, options.output),
    run: () => compareFiles(basePath, newPath, { ...options, labels }),
  });
}

/** A verdict that was saved in a compared folder holds no run, so the next verdict may replace it. */
async function withoutEarlierVerdict(files: string[], output?: string): Promise<string[]> {
  if (output === undefined || !files.includes(output)) return files;
  const earlier = await loadResult(output).catch(() => undefined);
  return earlier?.tool === "compare" ? files.filter((file) => file !== output) : files;
}
