// The ways in which tune-serving ends without an answer, and what the user can do about each.
import type { ServingOutcome, ServingTuning } from "@llmkit/results";
import { SearchStop } from "../../run/stop.js";
import type { ServingJob } from "../job.js";
import type { Conclusion } from "../search/conclude.js";
import { describeFlags } from "../space/command.js";
import type { SavedServingTrial } from "../trial/trial.js";

const FIXES: Partial<Record<ServingOutcome, string>> = {
  "bad-flag": "the defaults must start without any varied flag, so change the arguments after --",
  "bad-model": "check the model's files",
  buffered: "measure the server without its proxy, or ask for longer replies",
  "needs-remote-code": "that flag goes after --",
  "gpu-busy": "end the other processes and run again",
};

export function stopForSetUpFault(trial: SavedServingTrial, logPath: string): SearchStop {
  const { outcome, message = "", lines } = trial;
  const fix = FIXES[outcome] ?? "run again once that is mended";
  return new SearchStop(outcome, `${message.replace(/\.$/, "")}; ${fix}. The log is ${logPath}`, { lines });
}

/** For a search that ran to its end. Gives undefined if it has an answer. */
export function stopForNoAnswer(
  { limits, settings }: ServingJob,
  findings: readonly SavedServingTrial[],
  { verdict, best, standings }: Conclusion,
  stoppedBy: ServingTuning["stoppedBy"],
): SearchStop | undefined {
  const ofSets = findings.filter(({ set }) => set !== null);
  const last = ofSets.at(-1);
  // The defaults are no answer to a flag that the server does not know.
  const areAllRefused = ofSets.every(({ outcome }) => outcome === "bad-flag");
  if (last && areAllRefused) {
    const message = `the server refused every flag set that was tried: ${last.message}`;
    return new SearchStop("bad-flag", message, { option: "vary", lines: last.lines });
  }
  if (verdict) return undefined;

  const isCutShort = stoppedBy === "max-time" || stoppedBy === "max-launches";
  if (isCutShort || best !== undefined) {
    const message =
      "the budget ended before any flag set was confirmed; run again with more, and the trials resume";
    return new SearchStop("unconfirmed", message, {
      option: settings.maxTimeMs === undefined || stoppedBy === "max-launches" ? "maxLaunches" : "maxTimeMs",
    });
  }
  const nearest = findings.find(({ set, score }) => set === standings.leader && score !== undefined);
  if (!nearest) {
    const message = `no flag set could serve the load. The last, ${describeFlags(last?.flags ?? null)}, ended as ${last?.outcome}: ${last?.message}`;
    return new SearchStop("nothing-passed", `${message}. Once that is mended, start afresh`, {
      option: "fresh",
      lines: last?.lines,
    });
  }
  const { ttftP99Ms = 0, tpotP99Ms = 0 } = nearest.figures ?? {};
  const tails = `a p99 TTFT of ${ttftP99Ms.toFixed(0)} ms and TPOT of ${tpotP99Ms.toFixed(1)} ms`;
  const message = `no flag set met the limits of ${limits.ttftMs} and ${limits.tpotMs} ms. The nearest, ${describeFlags(nearest.flags)}, had ${tails}; lighten the load or loosen the limits`;
  return new SearchStop("limits-unmet", message);
}
