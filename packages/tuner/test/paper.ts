// The search on paper: a made-up GPU and no processes. The real commands go in, and the log goes through the real readers.
import { launchAt } from "../src/engines/command.js";
import { readLog } from "../src/engines/log.js";
import type { TuningSubject } from "../src/options.js";
import type { MemoryEstimate } from "../src/search/estimate.js";
import { findAnswer, findMax, type StepAnswer } from "../src/search/search.js";
import { launchIn } from "../src/simulate/launch.js";
import type { SimulatedLaunch, SimulatedWorld } from "../src/simulate/world.js";
import type { TrialEvidence } from "../src/trial/trial.js";

export interface PaperTuning {
  subject: TuningSubject;
  estimate: MemoryEstimate;
  world: SimulatedWorld;
  /** Whether nvidia-smi tells the free memory after a trial's requests. */
  hasSmi?: boolean;
}

export interface PaperResult {
  answer?: StepAnswer;
  /** The highest step that fits, found by trying every one. */
  truth?: number;
  /** The launches that finding the maximum took. */
  searchLaunches: number;
  /** The same with the confirmation. */
  launches: number;
  /** The launches that plain bisection takes for the same answer. */
  bisection: number;
}

export async function searchOn(paper: PaperTuning): Promise<PaperResult> {
  const { estimate, subject } = paper;
  const trials: TrialEvidence[] = [];
  const search = {
    estimate,
    poolTokens: subject.settings.maxTotalTokens,
    trials: () => trials,
    async attempt(step: number) {
      const trial = trialAt(paper, step);
      trials.push(trial);
      return trial;
    },
  };
  await findMax(search);
  const searchLaunches = trials.length;
  const answer = await findAnswer(search, subject.settings.marginBytes);
  const truth = highestFit(paper);
  const bisection = bisectionLaunches(estimate.steps, truth ?? -1);
  return { answer, truth, searchLaunches, launches: trials.length, bisection };
}

function simulate({ subject, world }: PaperTuning, step: number): SimulatedLaunch {
  const { args = [] } = launchAt(subject, { step, poolTokens: subject.settings.maxTotalTokens }, "trial");
  return launchIn(world, args);
}

function trialAt(paper: PaperTuning, step: number): TrialEvidence {
  const point = { step, poolTokens: paper.subject.settings.maxTotalTokens };
  const launch = simulate(paper, step);
  const { found, read } = readLog(paper.subject, point);
  for (const line of launch.lines) {
    read(line, false);
    if (found.isPoolShort) return { ...point, outcome: "pool-shrunk", figures: found };
  }
  if (launch.fatalLine) read(launch.fatalLine, true);
  if (!launch.starts || launch.fatalLine) return { ...point, outcome: "gpu-oom", figures: found };
  if (paper.hasSmi && paper.estimate.working) found.freeAfterProbeBytes = launch.freeAfterRequestBytes;
  return { ...point, outcome: "passed", figures: found };
}

function highestFit(paper: PaperTuning): number | undefined {
  for (let step = paper.estimate.steps; step >= 0; step--) {
    const { starts, fatalLine, poolTokens } = simulate(paper, step);
    if (starts && !fatalLine && poolTokens >= paper.subject.settings.maxTotalTokens) return step;
  }
  return undefined;
}

function bisectionLaunches(steps: number, truth: number): number {
  let launches = 0;
  let low = 0;
  let high = steps;
  while (low <= high) {
    const middle = Math.floor((low + high) / 2);
    if (middle <= truth) low = middle + 1;
    else high = middle - 1;
    launches++;
  }
  return launches;
}
