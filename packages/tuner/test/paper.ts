// The search on a made-up GPU with no processes: the real commands go in, and the log goes through the real readers.
import type { Subject } from "../src/engines/adapter.js";
import { launchAt } from "../src/engines/command.js";
import { readLog } from "../src/engines/log.js";
import type { Estimate } from "../src/search/estimate.js";
import { type Answer, findAnswer, findMax } from "../src/search/search.js";
import { launchIn, type World } from "../src/simulate/world.js";
import type { Evidence } from "../src/trial/types.js";

export interface Paper {
  subject: Subject;
  estimate: Estimate;
  world: World;
  hasSmi?: boolean;
}

export interface Searched {
  answer?: Answer;
  /** By trying every count. */
  truth?: number;
  /** To find the maximum, and then with the confirmation. */
  searchLaunches: number;
  launches: number;
  /** What the original's bisection takes for the same answer. */
  bisection: number;
}

function launched({ subject, world }: Paper, step: number) {
  const poolTokens = subject.settings.maxTotalTokens;
  const launch = launchIn(world, launchAt(subject, { step, poolTokens }, true).args ?? []);
  return { launch, fits: launch.starts && !launch.death && launch.poolTokens >= poolTokens };
}

function tryOn(paper: Paper, step: number): Evidence {
  const point = { step, poolTokens: paper.subject.settings.maxTotalTokens };
  const { launch } = launched(paper, step);
  const { found, read } = readLog(paper.subject, point);
  for (const line of launch.lines) if (!found.isPoolShort) read(line, false);
  if (found.isPoolShort) return { ...point, outcome: "pool-shrunk", figures: found };
  if (launch.death) read(launch.death, true);
  if (!launch.starts || launch.death) return { ...point, outcome: "gpu-oom", figures: found };
  if (paper.hasSmi && paper.estimate.working) found.freeAfterProbeBytes = launch.freeAfterRequestBytes;
  return { ...point, outcome: "passed", figures: found };
}

export async function searchOn(paper: Paper): Promise<Searched> {
  const { estimate, subject } = paper;
  const trials: Evidence[] = [];
  const search = {
    estimate,
    poolTokens: subject.settings.maxTotalTokens,
    trials: () => trials,
    attempt: async (step: number) => trials[trials.push(tryOn(paper, step)) - 1],
  };
  await findMax(search);
  const searchLaunches = trials.length;
  const answer = await findAnswer(search, subject.settings.marginBytes);
  const truth = Array.from({ length: estimate.steps + 1 }, (_, step) => step).findLast(
    (step) => launched(paper, step).fits,
  );
  return {
    answer,
    truth,
    searchLaunches,
    launches: trials.length,
    bisection: bisections(estimate.steps, truth ?? -1),
  };
}

function bisections(steps: number, truth: number): number {
  let count = 0;
  for (let [low, high] = [0, steps]; low <= high; count++) {
    const middle = (low + high) >> 1;
    if (middle <= truth) low = middle + 1;
    else high = middle - 1;
  }
  return count;
}
