import { exitCodes, type ResultSink, type Terminal } from "@llmkit/cli-kit";
import { gateOutcome, type ResultDocument } from "@llmkit/results";
import { type EvidenceUnit, uncheckedLines } from "./advice.js";

const outcomeCodes = { passed: exitCodes.done, failed: exitCodes.failed, unchecked: exitCodes.cannotTell };

export interface GateOptions {
  strict?: boolean;
  json?: boolean;
  unit: EvidenceUnit;
}

/** Shows and saves the result of `compare` or `ab`, and gives its exit code. Exit 0 means checked. */
export async function finishGate(
  document: ResultDocument,
  sink: ResultSink,
  terminal: Terminal,
  { strict, json, unit }: GateOptions,
): Promise<number> {
  const { comparison, error } = document;
  const ownCode = await sink.finish(document);
  // With --json there is no summary to say why the exit code is 3.
  if (json && comparison) for (const line of uncheckedLines(comparison, unit)) terminal.note(line);

  if (error?.code === "too-few-pairs") return exitCodes.cannotTell;
  if (ownCode !== exitCodes.done && ownCode !== exitCodes.cannotTell) return ownCode;
  const outcome = gateOutcome(comparison, { strict });
  return outcome === "passed" ? ownCode : outcomeCodes[outcome];
}
