// Scores `llmkit estimate` on measured runs, with each model and each GPU left out of the fit in turn.
import { percentile } from "@llmkit/stats";
import { noveltiesOf, QUANTITIES, widen } from "../../packages/sizing/src/estimate/interval.js";
import type { Comparison } from "../interleave.js";
import {
  byGpu,
  byModel,
  calibratedErrors,
  evidenceOf,
  fitWithoutEach,
  type GroupKey,
  type Scored,
  scoreHeldOut,
} from "./held-out.js";
import { askAiconfigurator } from "./peer.js";
import { readRuns, servingRunsFolder } from "./runs.js";

const ALLOWED_ERRORS = [
  { quantity: "tpot", field: "tpotMs", p: 50, allowed: 0.12 },
  { quantity: "tpot", field: "tpotMs", p: 90, allowed: 0.3 },
  { quantity: "ttft", field: "ttftMs", p: 50, allowed: 0.3 },
] as const;
const COVERAGE = { min: 0.75, max: 0.9 };
const ALLOWED_CALIBRATED_ERROR = 0.06;

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
/** The estimate's distance from the measured figure, as a share of that figure. */
const relative = (logError: number): number => Math.abs(Math.exp(-logError) - 1);

export async function scoreEstimate(): Promise<Comparison[]> {
  const runs = await readRuns(servingRunsFolder());
  const statedRuns = await readRuns(servingRunsFolder(), { asStated: true });
  const answers = askAiconfigurator(runs);
  const peer = new Map(runs.map((run, at) => [run, answers[at]]));
  const heldOut = (keyOf: GroupKey): { keyOf: GroupKey; scored: Scored[]; stated: Scored[] } => {
    const fits = fitWithoutEach(runs, keyOf);
    return { keyOf, scored: scoreHeldOut(runs, keyOf, fits), stated: scoreHeldOut(statedRuns, keyOf, fits) };
  };
  const folds = { model: heldOut(byModel), GPU: heldOut(byGpu) };

  return Object.entries(folds).flatMap(([leftOut, { keyOf, scored, stated }]) => {
    const answered = scored.filter(({ run }) => peer.get(run));
    const errorRows = ALLOWED_ERRORS.map(({ quantity, field, p, allowed }): Comparison => {
      const ours = (each: Scored[]): number =>
        percentile(
          each.map(({ errors }) => relative(errors[quantity])),
          p,
        );
      const theirs = answered.map(({ run }) => Math.abs(Number(peer.get(run)?.[field]) / run[field] - 1));
      const figures =
        `${percent(ours(scored))} on ${scored.length} of ${runs.length} runs, and ${percent(ours(stated))} from the columns alone; ` +
        `${percent(ours(answered))} against aiconfigurator's ${percent(percentile(theirs, p))} on its ${answered.length}`;
      return {
        name: `${leftOut} left out, ${quantity} p${p}`,
        figures,
        ratios: [allowed / ours(scored)],
        target: 1,
      };
    });
    return [...errorRows, ...intervalRows(leftOut, keyOf, scored, [folds.model.scored, folds.GPU.scored])];
  });
}

/** A group's intervals and corrections come from the errors of the other groups alone. */
function intervalRows(
  leftOut: string,
  keyOf: GroupKey,
  scored: Scored[],
  all: [Scored[], Scored[]],
): Comparison[] {
  const inside = { tpot: 0, ttft: 0, throughput: 0 };
  const calibrated = [...new Set(scored.map(({ run }) => keyOf(run)))].flatMap((key) => {
    const [withoutModel, withoutGpu] = all.map((each) => each.filter(({ run }) => keyOf(run) !== key));
    const evidence = evidenceOf(withoutModel, withoutGpu);
    const group = scored.filter(({ run }) => keyOf(run) === key);
    for (const { run, errors } of group) {
      const { isl, osl, concurrency } = run.load;
      const novelties = noveltiesOf(run.placement, { tokens: isl + osl, concurrency }, evidence);
      for (const quantity of QUANTITIES) {
        const { low, high } = widen(evidence.errors[quantity], novelties);
        if (low <= errors[quantity] && errors[quantity] <= high) inside[quantity]++;
      }
    }
    return calibratedErrors(group, "tpot", evidence.loadErrors.tpot);
  });

  const coverageRows = QUANTITIES.map((quantity): Comparison => {
    const share = inside[quantity] / scored.length;
    const ratios = [Math.min(share / COVERAGE.min, COVERAGE.max / share)];
    return {
      name: `${leftOut} left out, ${quantity} interval`,
      figures: `${percent(share)} inside`,
      ratios,
      target: 1,
    };
  });
  const median = percentile(
    calibrated.map(({ error }) => relative(error)),
    50,
  );
  const insideShare = calibrated.filter(({ isInside }) => isInside).length / calibrated.length;
  const figures = `${percent(median)} on ${calibrated.length} runs, with ${percent(insideShare)} inside`;
  const name = `${leftOut} left out, calibrated tpot p50`;
  return [...coverageRows, { name, figures, ratios: [ALLOWED_CALIBRATED_ERROR / median], target: 1 }];
}
