import { buildCase, type Case, rateSearchMetrics, type Warning } from "@llmkit/results";
import { LoadError } from "../error.js";
import { caseName, type ServingCase } from "./plan.js";
import type { CaseOutcome } from "./run-case.js";
import { limitsOf } from "./run-repeat.js";
import type { Session } from "./session.js";

const PRECISION = 1.05;
const MAX_TRIALS = 24;
// Halving further than this from the start means that the limits fail on an idle server.
const MAX_HALVINGS = 4;
const HIGHEST_RATE = 1e6;

export type Verdict = "met" | "missed" | "client-bound";

export interface Bracket {
  /** The highest rate that met the limits, and the lowest that did not. */
  met?: number;
  missed?: number;
  trials: number;
  clientBound: boolean;
}

/** Doubles or halves until the answer is bracketed, then bisects to within 5%. */
export async function bracketRate(
  start: number,
  trial: (rate: number) => Promise<Verdict>,
): Promise<Bracket> {
  const bracket: Bracket = { trials: 0, clientBound: false };
  for (let rate = start; bracket.trials++ < MAX_TRIALS; ) {
    const verdict = await trial(rate);
    if (verdict === "met") bracket.met = rate;
    else Object.assign(bracket, { missed: rate, clientBound: verdict === "client-bound" });

    const { met, missed } = bracket;
    if (met === undefined) rate /= 2;
    else rate = missed === undefined ? met * 2 : Number(Math.sqrt(met * missed).toPrecision(4));
    const closed = met !== undefined && missed !== undefined && missed / met <= PRECISION;
    if (closed || rate < start / 2 ** MAX_HALVINGS || rate > HIGHEST_RATE) return bracket;
  }
  return { ...bracket, trials: MAX_TRIALS };
}

/** `measure` runs one case and adds it to the document. Returns the case that holds the answer. */
export async function searchRate(
  session: Session,
  start: ServingCase,
  measure: (point: ServingCase) => Promise<CaseOutcome>,
): Promise<{ case: Case; warnings: Warning[] }> {
  const { searchPercentile: p = 99 } = session.options;
  const limits = limitsOf(session.options);
  const startedAt = new Date();
  let last: Case | undefined;
  const { met, missed, trials, clientBound } = await bracketRate(
    start.requestRate ?? 1,
    async (requestRate) => {
      const point = { ...start, requestRate };
      const outcome = await measure({ ...point, name: caseName(point) });
      last = outcome.case;
      const holds = outcome.repeats.every(({ tally }) => {
        const { ttft_ms, tpot_ms, send_delay_ms } = tally.distributions;
        // A user waits for a free slot too, so that wait counts against the limit.
        const waitMs = (ttft_ms.percentile(p) ?? Infinity) + (send_delay_ms.percentile(p) ?? 0);
        return (
          tally.totals.failed === 0 &&
          !tally.queueGrows &&
          waitMs <= limits.ttftMs &&
          (tpot_ms.percentile(p) ?? 0) <= limits.tpotMs
        );
      });
      const isClientBound = outcome.warnings.some(({ code }) => code === "client-bound");
      if (holds && outcome.repeats.some(({ tally }) => tally.hidesTpotLimit)) {
        // A client that falls behind reads its replies in bursts too.
        if (isClientBound) return "client-bound";
        const message =
          "the replies are buffered, so the search cannot tell whether they meet the TPOT limit";
        throw new LoadError("buffered", `${message}; measure the server without its proxy`);
      }
      last.settings.limitsMet = holds;
      if (holds) return "met";
      return isClientBound ? "client-bound" : "missed";
    },
  );

  const { source, params, settings } = last as Case;
  const { requestRate: _, ...workload } = params;
  const { limitsMet: __, ...how } = settings;
  const values = { max_request_rate: met, lowest_failing_rate: missed, trials };
  const built = buildCase({
    name: "search",
    source,
    params: { ...workload, search: { ...limits, percentile: p } },
    settings: how,
    metrics: rateSearchMetrics,
    measurements: [
      { startedAt, durationS: Math.max(0, Date.now() - startedAt.getTime()) / 1000, complete: true, values },
    ],
  });
  const problems = [
    met === undefined && {
      code: "limits-unmet",
      message: `no rate down to ${missed} requests/s met the limits`,
    },
    missed === undefined && {
      code: "search-open",
      message: `every rate up to ${met} requests/s met the limits`,
    },
    clientBound && {
      code: "client-bound",
      message: `the client was the limit at ${missed} requests/s, so the server may do more`,
    },
  ];
  return {
    case: built.case,
    warnings: problems.filter((each) => each !== false).map((each) => ({ ...each, case: "search" })),
  };
}
