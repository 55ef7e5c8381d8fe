import { type CommandContext, openSink, path, UsageError } from "@llmkit/cli-kit";
import { compareFiles, findResultFiles, loadResult } from "@llmkit/results";
import { type CompareFlags, compareOptionsOf } from "./flags.js";
import { finishGate } from "./gate.js";
import { comparisonLines } from "./summary.js";

export async function compare(
  args: CompareFlags & { base: string; new: string },
  { terminal }: CommandContext,
): Promise<number> {
  const [base, next] = [args.base, args.new].map((given) => path.parse(given));
  if (!base || !next)
    throw new UsageError("BASE and NEW must be files or folders; for a pipe, use /dev/stdin");

  const inputs = await withoutEarlierVerdict(await findResultFiles([base, next]), args.output);
  const sink = await openSink({ ...args, inputs }, terminal, {
    showCase: () => [],
    showEnd: ({ comparison }) => comparisonLines(comparison, { all: args.all, unit: "repeats" }),
  });
  const labels = { base: args.base, new: args.new };
  const document = await compareFiles(base, next, { ...compareOptionsOf(args), labels });
  return finishGate(document, sink, terminal, { strict: args.strict, json: args.json, unit: "repeats" });
}

/** A verdict that was saved in a compared folder holds no run, so the next verdict may replace it. */
async function withoutEarlierVerdict(files: string[], output?: string): Promise<string[]> {
  if (output === undefined || !files.includes(output)) return files;
  const earlier = await loadResult(output).catch(() => undefined);
  return earlier?.tool === "compare" ? files.filter((file) => file !== output) : files;
}
