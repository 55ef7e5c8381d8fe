// What a run of tune-serving would do, and how long it would take.
import { codeOf } from "@llmkit/core";
import { describeCommand } from "@llmkit/launcher";
import type { ServingTuning, Warning } from "@llmkit/results";
import { readSavedTrials } from "../run/state.js";
import { inspectServer, servingFolderOf } from "./folder.js";
import { prepareServingJob, type ServingJob } from "./job.js";
import { MIN_LAUNCHES } from "./option-table.js";
import type { ServingTunerOptions } from "./options.js";
import { reconsidered, refuseForeignTrials } from "./resume.js";
import { searchLength } from "./search/choose.js";
import { isFinished, launchesThatFit, typicalLaunchMs } from "./search/search.js";
import { launchOf } from "./space/command.js";
import { SHORT_LOAD_SHARE } from "./trial/measure.js";
import { type SavedServingTrial, servingTrialFormat } from "./trial/trial.js";

/** A guess for a server's start and stop, until a trial has been timed. */
const ASSUMED_START_MS = 60_000;
const SIMULATED_START_MS = 1000;
/** A search for the rate doubles it once or twice, and then halves the gap four times. */
const LOADS_IN_A_RATE_SEARCH = 6;
/** In the seeded study, a search ends about this far from its fewest trials to its most. */
const USUAL_SEARCH_SHARE = 0.3;

export interface ServingTuningPlan extends Pick<ServingTuning, "objective" | "limits" | "space"> {
  sets: number;
  /** The defaults' command, for a POSIX shell and with secrets masked. `{port}` stands for a free one. */
  defaultsCommand: string;
  /** Estimated, with the confirmation and the saved trials. `max` leaves out the launches that a failure adds. */
  launches: { expected: number; max: number; saved: number };
  /** Estimated. `assumedStartMs` is absent where saved trials gave the time of a launch. */
  time: { expectedMs: number; maxMs: number; launchMs: number; assumedStartMs?: number };
  warnings: Warning[];
}

/** The space and the expected time. It launches nothing and writes nothing. */
export async function planServingTuning(options: ServingTunerOptions = {}): Promise<ServingTuningPlan> {
  const job = await prepareServingJob(options);
  const { settings, space } = job;
  const saved = settings.fresh ? [] : await savedTrialsOf(job);

  const timedMs = typicalLaunchMs(saved);
  const startMs = settings.simulate ? SIMULATED_START_MS : ASSUMED_START_MS;
  const launchMs = timedMs ?? startMs + loadsMs(job);
  const left = await launchesLeft(job, saved, launchMs);
  const launches = {
    expected: saved.length + left.expected,
    max: saved.length + left.max,
    saved: saved.length,
  };
  return {
    ...describeSearch(job),
    sets: space.size,
    defaultsCommand: describeCommand(launchOf(job, null, "trial")),
    launches,
    time: {
      expectedMs: left.expected * launchMs,
      maxMs: left.max * launchMs,
      launchMs,
      assumedStartMs: timedMs === undefined ? startMs : undefined,
    },
    warnings: [...job.warnings, ...timeWarnings(job, saved, launchMs)],
  };
}

async function launchesLeft(
  job: ServingJob,
  saved: readonly SavedServingTrial[],
  launchMs: number,
): Promise<{ expected: number; max: number }> {
  const { space, looks } = job;
  const { seed, maxLaunches, maxTimeMs = Infinity } = job.settings;
  const search = { space, looks, seed, maxLaunches, timeLeftMs: () => maxTimeMs, trials: () => saved };
  if (await isFinished(search)) return { expected: 0, max: 0 };

  const fitting = launchesThatFit(maxTimeMs, launchMs);
  // A search that has outrun the estimate and is not finished has at least one more launch.
  const leftOf = (total: number): number => Math.min(fitting, Math.max(1, total - saved.length));
  const whole = launchesOf(job);
  return { expected: leftOf(whole.expected), max: leftOf(whole.max) };
}

function timeWarnings(
  { settings }: ServingJob,
  saved: readonly SavedServingTrial[],
  launchMs: number,
): Warning[] {
  const { maxTimeMs = Infinity } = settings;
  if (saved.length + launchesThatFit(maxTimeMs, launchMs) >= MIN_LAUNCHES) return [];
  const message = `a confirmed gain takes at least ${MIN_LAUNCHES} launches, and they are unlikely to fit; allow more time, or shorten the load`;
  return [{ code: "time-too-short", severity: "note", message }];
}

export function launchesOf({ settings, space, looks }: ServingJob): { expected: number; max: number } {
  const { maxLaunches = Infinity } = settings;
  const { min, max } = searchLength(space);
  const usualTrials = Math.round(min + USUAL_SEARCH_SHARE * (max - min));
  return {
    expected: Math.min(maxLaunches, 1 + usualTrials + 2 * looks.first),
    max: Math.min(maxLaunches, 1 + max + 2 * looks.last),
  };
}

export function describeSearch({
  settings,
  limits,
  axes,
}: ServingJob): Pick<ServingTuning, "objective" | "limits" | "space"> {
  return {
    objective: settings.searchRate ? "rate" : "goodput",
    limits,
    space: axes.map(({ name, labels }) => ({ name, values: labels })),
  };
}

/** A plan may be made on a machine that lacks the engine. */
async function savedTrialsOf(job: ServingJob): Promise<SavedServingTrial[]> {
  try {
    const folder = servingFolderOf(job, await inspectServer(job));
    const trials = await readSavedTrials<SavedServingTrial>(folder, servingTrialFormat);
    refuseForeignTrials(job, trials, folder);
    return trials.map((trial) => reconsidered(job, trial));
  } catch (error) {
    if (codeOf(error) === "engine-missing") return [];
    throw error;
  }
}

/** The time of a trial's loads. A count of requests is taken to be served just at the latency limits. */
function loadsMs({ settings }: ServingJob): number {
  const { durationMs = Infinity, numPrompts = Infinity, requestRate, searchRate, ttftMs, tpotMs } = settings;
  const { maxConcurrency = numPrompts, randomOutputLen, randomRangeRatio } = settings;
  const meanOutputTokens = (randomOutputLen * (1 + randomRangeRatio)) / 2;
  const closedLoopMs = Math.ceil(numPrompts / maxConcurrency) * (ttftMs + meanOutputTokens * tpotMs);
  const countMs = requestRate ? (1000 * numPrompts) / requestRate : closedLoopMs;
  const fullMs = numPrompts === Infinity ? durationMs : Math.min(durationMs, countMs);
  return fullMs * (SHORT_LOAD_SHARE + (searchRate ? LOADS_IN_A_RATE_SEARCH : 1));
}
