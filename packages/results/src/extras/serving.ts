// bench-serving adds no field to the document. Its search for the highest request rate adds a case instead, whose
// metrics serving-metrics.ts declares.

/** The `params.search` of that case: the latency limits, and the percentile of the requests that must meet them. */
export interface RateSearchParams {
  ttftMs: number;
  tpotMs: number;
  percentile: number;
}
