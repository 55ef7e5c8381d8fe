// What `compare` and `ab` share: showing a comparison, and turning it into an exit code. Exit 0 means checked.
import { type CommandContext, exitCodes, runTool, type Tool } from "@llmkit/cli-kit";
import { type GateOutcome, gateOutcome, type ResultDocument } from "@llmkit/results";
import { type EvidenceUnit, uncheckedLines } from "./advice.js";
import type { GateFlags } from "./options.js";
import { comparisonLines } from "./summary.js";

const exitCodeOfOutcome: Record<GateOutcome, number> = {
  passed: exitCodes.done,
  failed: exitCodes.failed,
  unchecked: exitCodes.cannotTell,
};

/** A tool whose document holds a comparison. Its `endLines` follow the comparison's own. */
interface Gate<Result extends ResultDocument, Event> extends Tool<never, Result, Event> {
  unit: EvidenceUnit;
}

/** Returns the exit code. */
export async function runGate<Result extends ResultDocument, Event>(
  context: CommandContext,
  { all, json, strict }: GateFlags,
  gate: Gate<Result, Event>,
): Promise<number> {
  const { unit } = gate;
  let result: Result | undefined;
  const toolExitCode = await runTool<never, Result, Event>(context, {
    ...gate,
    async run(hooks) {
      result = await gate.run(hooks);
      return result;
    },
    endLines: (document) => [
      ...comparisonLines(document.comparison, { all, unit }),
      ...(gate.endLines?.(document) ?? []),
    ],
  });

  const comparison = result?.comparison;
  // With --json there is no summary to say why the exit code is 3.
  if (json && comparison) {
    for (const line of uncheckedLines(comparison, unit)) context.terminal.note(line);
  }

  // Running out of time before the first pair is an error in the document, but nothing is known to have failed.
  if (result?.error?.code === "too-few-pairs") return exitCodes.cannotTell;
  const hasRunFailed = toolExitCode !== exitCodes.done && toolExitCode !== exitCodes.cannotTell;
  const outcome = gateOutcome(comparison, { strict });
  // Under --strict, a comparison that passed still exits 3 if one of its runs was inconclusive.
  return hasRunFailed || outcome === "passed" ? toolExitCode : exitCodeOfOutcome[outcome];
}
