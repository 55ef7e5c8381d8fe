import { realpath } from "node:fs/promises";
import { type CommandContext, exitCodes, openSink, path, UsageError } from "@llmkit/cli-kit";
import { type Comparison, compareFiles } from "@llmkit/results";
import { type CompareFlags, compareOptionsOf } from "./flags.js";
import { comparisonLines } from "./summary.js";

export async function compare(
  args: CompareFlags & { base: string; new: string },
  { terminal }: CommandContext,
): Promise<number> {
  const [base, next] = [args.base, args.new].map((given) => path.parse(given));
  if (!base || !next)
    throw new UsageError("BASE and NEW must be files or folders; for a pipe, use /dev/stdin");
  const real = (file?: string): Promise<string | undefined> => realpath(file ?? "").catch(() => undefined);
  const [output, ...inputs] = await Promise.all([args.output, base, next].map(real));
  if (args.output && output && inputs.includes(output))
    throw new UsageError("--output must not be one of the files to compare");

  const sink = await openSink(args, terminal, {
    showCase: () => [],
    showEnd: ({ comparison }) => comparisonLines(comparison, { all: args.all, unit: "repeats" }),
  });
  const labels = { base: args.base, new: args.new };
  const document = await compareFiles(base, next, { ...compareOptionsOf(args), labels });
  return withVerdict(await sink.finish(document), document.comparison, args.strict);
}

/** The exit code of a document, once its comparison is taken into account. */
export function withVerdict(exitCode: number, comparison: Comparison | undefined, strict = false): number {
  if (exitCode !== exitCodes.done && exitCode !== exitCodes.cannotTell) return exitCode;
  if (comparison?.verdict === "worse") return exitCodes.failed;
  return strict && comparison?.verdict === "cannot-tell" ? exitCodes.cannotTell : exitCode;
}
