export { anytimeMean } from "./anytime.js";
export { StatsError, type StatsErrorCode } from "./error.js";
export type { Evidence } from "./evidence.js";
export { Histogram, type HistogramOptions, type SerializedHistogram } from "./histogram.js";
export { holm } from "./holm.js";
export {
  type Interval,
  type IntervalOptions,
  meanInterval,
  percentileInterval,
  proportionInterval,
} from "./intervals.js";
export { type PercentileMethod, type PercentileOptions, percentile, percentiles } from "./percentile.js";
export { ratioInterval } from "./ratio.js";
export type { Samples } from "./samples.js";
export { type Summary, summarize } from "./summary.js";
export { differenceOfMeans } from "./welch.js";
