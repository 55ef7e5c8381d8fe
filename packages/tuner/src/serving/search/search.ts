// The course of a search: the defaults, then flag sets until the search converges, then the confirmation.
// Each step is decided from the saved trials alone, so a resumed run goes on where the last one stopped.
import { groupBy, maxOf, streamKey, sum, uniformAt } from "@llmkit/core";
import type { ServingTuning } from "@llmkit/results";
import { MIN_PAIRS } from "../option-table.js";
import type { Space } from "../space/space.js";
import type { Rival } from "../trial/measure.js";
import type { SearchTrial } from "../trial/trial.js";
import { chooseSet } from "./choose.js";
import { conclude, defaultsState, SOLO_LAUNCHES, soloTrialsOf } from "./conclude.js";
import { type Looks, pairsOf, pairsWanted } from "./confirm.js";
import { findingsOf, judged } from "./judge.js";
import { rivalOf, standingsOf } from "./standings.js";

/** Launches vary in length, so the time that is kept for the confirmation has this margin. */
const TIME_MARGIN = 1.15;
/** If this many flag sets fail and none passes, the fault is in all of them. */
const MAX_FAILURES_WITHOUT_A_PASS = 12;
/** A misspelt flag shows sooner. */
const MAX_REFUSALS_WITHOUT_A_PASS = 3;

export interface LaunchRequest extends Pick<SearchTrial, "set" | "phase" | "pair"> {
  /** The trial is cut short if it falls far behind this. */
  rival?: Rival;
  /** The score that this trial is expected to reach, from which a search for the rate starts. */
  expectedScore?: number;
}

export interface FlagSearch {
  space: Space;
  seed: number;
  looks: Looks;
  maxLaunches?: number;
  /** The time until the run must have ended. */
  timeLeftMs(): number;
  /** Every launch so far. */
  trials(): readonly SearchTrial[];
  /** Runs one trial, and adds it to `trials`. */
  launch(request: LaunchRequest): Promise<void>;
}

type StopCause = ServingTuning["stoppedBy"];

interface Room {
  launches: number;
  cause: StopCause;
}

/** Gives the reason why the search for a better flag set ended. `conclude` gives the answer. */
export async function searchFlags(search: FlagSearch): Promise<StopCause> {
  while (defaultsState(findingsOf(search.trials())) === "unknown") {
    if (roomOf(search).launches < 1) return roomOf(search).cause;
    await search.launch({ set: null, phase: "search" });
  }
  for (;;) {
    const stoppedBy = await explore(search);
    const { best } = conclude(search.space, findingsOf(search.trials()), search.looks);
    if (best === undefined) return stoppedBy;
    // A set that fails in its confirmation is out, and the next best gets its turn.
    if ((await confirm(search, best)) !== "failed") return stoppedBy;
  }
}

/** Whether the trials so far leave nothing to launch within the budgets. */
export async function isFinished(search: Omit<FlagSearch, "launch">): Promise<boolean> {
  const launchWanted = new Error("the search wants another launch");
  try {
    await searchFlags({ ...search, launch: () => Promise.reject(launchWanted) });
    return true;
  } catch (error) {
    if (error === launchWanted) return false;
    throw error;
  }
}

export function launchesThatFit(timeMs: number, launchMs: number): number {
  return Math.floor(timeMs / (TIME_MARGIN * launchMs));
}

/** How many more launches the budgets allow, and which of them is the tighter. */
function roomOf({ maxLaunches = Infinity, trials, timeLeftMs }: FlagSearch): Room {
  const byCount = maxLaunches - trials().length;
  const launchMs = typicalLaunchMs(trials());
  const byTime = launchMs ? launchesThatFit(timeLeftMs(), launchMs) : Infinity;
  if (byTime < byCount) return { launches: byTime, cause: "max-time" };
  return { launches: byCount, cause: "max-launches" };
}

/** The defaults may be much slower than the rest, and they take half of the confirmation, so they count for half. */
export function typicalLaunchMs(trials: readonly SearchTrial[]): number | undefined {
  const full = trials.filter(({ score }) => score !== undefined);
  const sides = groupBy(full, ({ set }) => String(set === null));
  const meansS = sides.map((side) => sum(side.map(({ durationS }) => durationS)) / side.length);
  return meansS.length > 0 ? (1000 * sum(meansS)) / meansS.length : undefined;
}

async function explore(search: FlagSearch): Promise<StopCause> {
  const { space, seed } = search;
  for (;;) {
    const findings = findingsOf(search.trials());
    const standings = standingsOf(space, findings);
    if (isHopeless(standings.trials)) return "exhausted";
    const defaults = findings.find(({ set, outcome }) => set === null && outcome === "passed");
    const choice = chooseSet(space, standings, defaults?.limit?.kind, seed);
    if ("stop" in choice) return choice.stop;

    const room = roomOf(search);
    // Without a leader there is nothing to keep launches for.
    const reserved = standings.leader === undefined ? 0 : reservedLaunches(search, findings, room.launches);
    if (room.launches <= reserved) return room.cause;
    const rival = rivalOf(findings, standings.leader);
    const expectedScore = (rival ?? defaults)?.score;
    await search.launch({ set: choice.set, phase: "search", rival, expectedScore });
  }
}

function isHopeless(trials: readonly SearchTrial[]): boolean {
  if (trials.some(({ outcome }) => outcome === "passed")) return false;
  const refusals = trials.filter(({ outcome }) => outcome === "bad-flag").length;
  return trials.length >= MAX_FAILURES_WITHOUT_A_PASS || refusals >= MAX_REFUSALS_WITHOUT_A_PASS;
}

/** Where time is short, the confirmation gives up pairs so that the search keeps about half of the launches. */
function reservedLaunches(
  { looks, trials }: FlagSearch,
  findings: readonly SearchTrial[],
  room: number,
): number {
  if (defaultsState(findings) === "failed") return SOLO_LAUNCHES;
  const affordablePairs = Math.floor((trials().length + room) / 4);
  return 2 * Math.min(looks.first, Math.max(MIN_PAIRS, affordablePairs));
}

async function confirm(search: FlagSearch, best: number): Promise<"failed" | "ended"> {
  const hasFailed = (): boolean =>
    findingsOf(search.trials()).some(({ set, outcome }) => set === best && outcome !== "passed");
  while (!hasFailed()) {
    const findings = findingsOf(search.trials());
    const sets = nextConfirmingSets(search, findings, best);
    if (sets.length === 0 || roomOf(search).launches < sets.length) return "ended";
    const pair = maxOf([0, ...search.trials().map((trial) => trial.pair ?? 0)]) + 1;
    for (const set of sets) {
      await search.launch({ set, phase: "confirmation", pair, expectedScore: rivalOf(findings, set)?.score });
      // The other half of the pair would have nothing to be compared with.
      if (judged(search.trials()).at(-1)?.outcome !== "passed") break;
    }
  }
  return "failed";
}

/** The sets of the next pair in their order, or none once the confirmation is complete. Null is the defaults. */
function nextConfirmingSets(
  { seed, looks }: FlagSearch,
  findings: readonly SearchTrial[],
  best: number,
): (number | null)[] {
  if (defaultsState(findings) === "failed")
    return soloTrialsOf(findings, best).length < SOLO_LAUNCHES ? [best] : [];
  const pairs = pairsOf(findings, best);
  if (pairs.length >= pairsWanted(pairs, looks)) return [];
  // A coin orders each odd pair, and the next takes the other order, so that a drift favours neither side.
  const isHeads = uniformAt(streamKey(seed), Math.floor(pairs.length / 2)) < 0.5;
  const isBestFirst = isHeads === (pairs.length % 2 === 0);
  return isBestFirst ? [best, null] : [null, best];
}
