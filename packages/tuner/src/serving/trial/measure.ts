// The loads of one trial: a short one, and then the full one unless the short one was poor.
//
// A short load is compared only with the leader's short load, because a load's first requests all arrive together and
// its last ones run alone, which weighs more in a short load. The short load also warms the server up.
import type { ServerLimit, ServingFigures, ServingOutcome } from "@llmkit/results";
import { proportionInterval } from "@llmkit/stats";
import type { ReplyLengths, TrialMeasures } from "./trial.js";

/** The short load's length, as a share of the full one's. */
export const SHORT_LOAD_SHARE = 0.25;
/** A flag set is poor if it reaches less than this share of the leader's figure. */
const POOR_SHARE = 0.7;
/** What a request that misses the limits adds to `merit`, at most. It only breaks ties between scores near 0. */
const MISS_CREDIT = 0.01;
/** A short load has too few good requests to judge by alone, so a near miss counts for more there. */
const SHORT_MISS_CREDIT = 0.25;
/** The confidence with which a short load must miss the limits for a search for the rate to be left out. */
const SURE_MISS_CONFIDENCE = 0.99;

export interface LoadReading {
  /** The goodput, or for the full load of a rate search the highest rate that met the limits. */
  score: number;
  maxScore?: number;
  figures?: ServingFigures;
  limit?: ServerLimit;
  /** Over all of the trial's loads so far. */
  replies?: ReplyLengths;
  failure?: { outcome: ServingOutcome; message: string };
}

/** The leading flag set's mean figures. */
export interface Rival {
  score: number;
  merit: number;
  shortMerit: number;
}

export interface Measuring {
  limits: { ttftMs: number; tpotMs: number; percentile?: number };
  /** Given in a search for the rate: where it starts. */
  startRate?: number;
  /** Without one, the full load always runs. */
  rival?: Rival;
  /** Whether the short load has already shown that the flag set cannot win. */
  isFlawed(short: LoadReading): boolean;
  runLoad(length: "short" | "full", requestRate?: number): Promise<LoadReading>;
}

export type Measured = TrialMeasures & Pick<LoadReading, "failure">;

export async function measureLoads({
  limits,
  startRate,
  rival,
  isFlawed,
  runLoad,
}: Measuring): Promise<Measured> {
  const isRateSearch = startRate !== undefined;
  const shortRate = startRate && POOR_SHARE * startRate;
  const short = await runLoad("short", shortRate);
  const { figures, limit, replies } = short;
  const shortMerit = meritOf(short, limits, SHORT_MISS_CREDIT);
  const cutShort = { isShort: true, figures, limit, replies, shortMerit };
  // A rate may be more than the server can take, so there a failed request only counts as a miss.
  if (short.failure && !isRateSearch) return { ...cutShort, failure: short.failure };
  if (isFlawed(short)) return cutShort;

  if (rival && isRateSearch) {
    const isPoor = rival.score > 0 && figures !== undefined && surelyMisses(figures, limits);
    if (isPoor) return { ...cutShort, merit: POOR_SHARE * (figures.goodputShare ?? 0) * rival.merit };
  } else if (rival && shortMerit < POOR_SHARE * rival.shortMerit) {
    return { ...cutShort, merit: (shortMerit / rival.shortMerit) * rival.merit };
  }

  const full = await runLoad("full", startRate);
  if (full.failure) return { ...full, score: undefined, maxScore: undefined };
  return { ...full, shortMerit, merit: meritOf(full, limits, MISS_CREDIT) };
}

/** Whether more requests missed than the percentile allows for the two limits together, beyond chance. */
function surelyMisses(figures: ServingFigures, { percentile = 100 }: Measuring["limits"]): boolean {
  const requests = figures.completed + figures.failedRequests;
  const misses = Math.round((1 - (figures.goodputShare ?? 1)) * requests);
  const allowedShare = 2 * (1 - percentile / 100);
  return (
    misses > 0 &&
    proportionInterval(misses, requests, { confidence: SURE_MISS_CONFIDENCE }).low > allowedShare
  );
}

/** The score, plus a credit for the requests served that is larger the nearer their tail came to the limits. */
function meritOf({ score, figures }: LoadReading, limits: Measuring["limits"], credit: number): number {
  const { requestsPerS = 0, ttftP99Ms = 0, tpotP99Ms = 0 } = figures ?? {};
  const excess = Math.max(1, ttftP99Ms / limits.ttftMs, tpotP99Ms / limits.tpotMs);
  return score + (credit * requestsPerS) / excess;
}
