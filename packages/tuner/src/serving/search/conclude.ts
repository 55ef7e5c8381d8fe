// Draws the answer from the trials.
import type { ServingAnswer, ServingConfirmation } from "@llmkit/results";
import { MIN_PAIRS } from "../option-table.js";
import type { Space } from "../space/space.js";
import { lacksAnyMemory, type SearchTrial } from "../trial/trial.js";
import { confirmationOf, isBetter, type Looks, pairsOf, pairsWanted } from "./confirm.js";
import { rivalOf, type Standings, standingsOf } from "./standings.js";

/** Where the defaults cannot run, the best set must pass this many fresh launches alone. */
export const SOLO_LAUNCHES = 2;

export interface Conclusion {
  standings: Standings;
  /** The leader, if it met the limits with any request. */
  best?: number;
  confirmation?: ServingConfirmation;
  /** Undefined where the trials so far do not give one. */
  verdict?: ServingAnswer["verdict"];
}

/** Any other failure may be chance, so the defaults are given up only after two in a row. */
export function defaultsState(findings: readonly SearchTrial[]): "unknown" | "working" | "failed" {
  const own = findings.filter(({ set }) => set === null);
  const lastPass = own.findLastIndex(({ outcome }) => outcome === "passed");
  const failures = own.slice(lastPass + 1);
  if (failures.length >= 2) return "failed";
  if (lastPass >= 0) return "working";
  return failures.some(lacksAnyMemory) ? "failed" : "unknown";
}

export function soloTrialsOf<Each extends SearchTrial>(findings: readonly Each[], set: number): Each[] {
  return findings.filter(
    (trial) => trial.set === set && trial.phase === "confirmation" && trial.score !== undefined,
  );
}

export function conclude(space: Space, findings: readonly SearchTrial[], looks: Looks): Conclusion {
  const standings = standingsOf(space, findings);
  const best = rivalOf(findings, standings.leader)?.score ? standings.leader : undefined;
  if (best === undefined) {
    const defaultsServe = defaultsState(findings) === "working" && Boolean(rivalOf(findings, null)?.score);
    return { standings, verdict: defaultsServe && standings.trials.length > 0 ? "no-better" : undefined };
  }
  if (defaultsState(findings) === "failed") {
    const isConfirmed = soloTrialsOf(findings, best).length >= SOLO_LAUNCHES;
    return { standings, best, verdict: isConfirmed ? "defaults-failed" : undefined };
  }
  const pairs = pairsOf(findings, best);
  if (pairs.length < MIN_PAIRS) return { standings, best };
  const confirmation = confirmationOf(pairs.slice(0, pairsWanted(pairs, looks)), looks);
  return { standings, best, confirmation, verdict: isBetter(confirmation) ? "better" : "no-better" };
}
