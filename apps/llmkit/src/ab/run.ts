import { type AbOptions, type AbProgress, type AbResult, type AbSummary, runAb } from "@llmkit/ab";
import type { CommandContext } from "@llmkit/cli-kit";
import { typedInFolder } from "@llmkit/core";
import { formatChange, formatInterval } from "../compare/format.js";
import { runGate } from "../compare/gate.js";
import type { GateFlags } from "../compare/options.js";

const endings: Record<AbSummary["stoppedBy"], string> = {
  verdict: "Ended",
  "max-pairs": "Reached --max-pairs",
  "max-time": "Reached --max-time",
  error: "Stopped",
};

export function ab(options: AbOptions & GateFlags, context: CommandContext): Promise<number> {
  return runGate<AbResult, AbProgress>(context, options, {
    unit: "pairs",
    run: ({ onProgress }) => runAb({ ...options, cwd: typedInFolder(), signal: context.signal, onProgress }),
    describeProgress: (progress) => ({ status: progressLine(progress) }),
    endLines: (result) => [endingLine(result.ab)],
  });
}

/** Shows the first deciding metric that has no verdict yet, since that is what the run is waiting for. */
function progressLine({ pairs, maxPairs, comparison }: AbProgress): string {
  const position = `pair ${pairs} of at most ${maxPairs}`;
  const deciding = comparison.cases.flatMap(({ metrics }) => metrics.filter(({ primary }) => primary));
  const metric = deciding.find(({ verdict }) => verdict === "cannot-tell") ?? deciding.at(0);
  if (!metric) return position;

  const line = `${position}: ${metric.name} ${formatChange(metric.change)}`;
  const interval = formatInterval(metric);
  return interval ? `${line} (${interval})` : line;
}

function endingLine({ pairs, stoppedBy, seed }: AbSummary): string {
  const noun = pairs.length === 1 ? "pair" : "pairs";
  return `${endings[stoppedBy]} after ${pairs.length} ${noun} (seed ${seed}).`;
}
