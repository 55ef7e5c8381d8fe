export { RankError } from "./error.js";
export { joinRanks, type RankInfo, type Ranks, type Team } from "./join.js";
export { findPlace } from "./place.js";
export { dealJobs, rankPath, shareOf } from "./share.js";
export { Timeline } from "./timeline.js";
