/** One request's place in the cycle of requests. Its routing depends on nothing else but the seed. */
export interface Visit {
  layer: number;
  /** Which of the cycle's requests to this layer it is, counted from 0. */
  visit: number;
  /** How many requests to a layer the cycle has. */
  visits: number;
  /** The tokens in the request. */
  tokens: number;
}
