// A load as the requests that each replica gets.
import type { Requests } from "../scheduler/model.js";

export type Routing = "round-robin" | "random" | "prefix";

export interface SampleSpec {
  replicas: number;
  /** The rate of the whole deployment. */
  requestRate: number;
  /** About how many requests to simulate. */
  count: number;
  /** The tokens that one replica's prefix cache holds. */
  cacheTokens: number;
}

export interface Workload {
  requestRate: number;
  meanInput: number;
  meanOutput: number;
  /** The mean of the cached tokens, if every prefix that was ever seen is still cached. */
  meanCached: number;
  /** The most input and output tokens of one request together. */
  longest: number;
  /** The shares of a sample's first and last requests that say nothing of the load, and are not counted. */
  margins: { start: number; end: number };
  /** The request that has this percentile of the tokens to compute, at the best possible hit rate. */
  requestAt(percentile: number): { input: number; cached: number; output: number };
  /** The requests of one replica, or of each of several where one has too few. */
  sample(spec: SampleSpec): Requests[];
}
