import type { ItlSample } from "../../packages/profiler/src/surface/trend.js";

export const percent = (share: number): string => `${(100 * share).toFixed(2)}%`;
export const errorsOf = (truth: ItlSample[], guess: (place: ItlSample) => number): number[] =>
  truth.map((place) => Math.abs(guess(place) / place.itlMs - 1));
export const rootMeanSquare = (values: number[]): number => Math.hypot(...values) / Math.sqrt(values.length);
