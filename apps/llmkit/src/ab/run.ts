import { type AbProgress, type AbResult, runAb } from "@llmkit/ab";
import { type CommandContext, openSink, path } from "@llmkit/cli-kit";
import { compareOptionsOf } from "../compare/flags.js";
import { finishGate } from "../compare/gate.js";
import { comparisonLines, percent } from "../compare/summary.js";
import { type AbFlags, abFlagNames } from "./flags.js";

const endings = {
  verdict: "Ended",
  "max-pairs": "Reached --max-pairs",
  "max-time": "Reached --max-time",
  error: "Stopped",
};

export async function ab(args: AbFlags, { terminal, signal }: CommandContext): Promise<number> {
  const sink = await openSink(args, terminal, {
    flagNames: abFlagNames,
    showCase: () => [],
    showEnd(document) {
      const { pairs, stoppedBy, seed } = (document as AbResult).ab;
      const ending = `${endings[stoppedBy]} after ${pairs.length} pair${pairs.length === 1 ? "" : "s"} (seed ${seed}).`;
      return [...comparisonLines(document.comparison, { all: args.all, unit: "pairs" }), ending];
    },
  });
  const result = await runAb({
    ...compareOptionsOf(args),
    ...{ base: args.base, new: args.new, warmup: args.warmup, seed: args.seed, signal },
    cwd: path.parse("."),
    maxPairs: args["max-pairs"],
    maxTimeMs: args["max-time"],
    timeoutMs: args.timeout,
    onProgress: (progress) => terminal.status(progressLine(progress)),
  });
  return finishGate(result, sink, terminal, { strict: args.strict, json: args.json, unit: "pairs" });
}

function progressLine({ pairs, maxPairs, comparison }: AbProgress): string {
  const rows = comparison.cases.flatMap(({ metrics }) => metrics.filter(({ primary }) => primary));
  const row = rows.find(({ verdict }) => verdict === "cannot-tell") ?? rows[0];
  const interval = row?.low === undefined ? "" : ` (${percent(row.low)} to ${percent(row.high)})`;
  return `pair ${pairs} of at most ${maxPairs}${row ? `: ${row.name} ${percent(row.change)}${interval}` : ""}`;
}
