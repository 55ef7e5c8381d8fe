export { RankError, type RankErrorCode } from "./error.js";
export { type JoinOptions, joinRanks, type Team } from "./join.js";
export { findPlace, type Place } from "./place.js";
export type { ProtocolTiming } from "./protocol.js";
export { type Repeat, type RepeatPlan, type Repeats, runRepeats, type Stoppable } from "./repeats.js";
export { type DealtJobs, dealJobs, type RankOfSize, rankPath, shareOf } from "./share.js";
export { type Steps, Timeline } from "./timeline.js";
export type { Ranked, RankInfo, Ranks, Terms } from "./types.js";
