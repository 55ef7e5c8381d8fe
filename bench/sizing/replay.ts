// The model of a scheduler against four whole vLLM runs under overload.
import { join } from "node:path";
import { type Figures, replayAll } from "../../packages/sizing/test/replay.js";
import type { Comparison } from "../interleave.js";
import { servingRunsFolder } from "./runs.js";

const ALLOWED_ERROR = 0.15;
const FIELDS = ["ttftMs", "tpotMs", "totalMs"] as const;

export async function checkReplays(): Promise<Comparison[]> {
  return replayAll(join(servingRunsFolder(), "per-request")).map(
    ({ name, factor, measured, calibrated, uncalibrated }) => {
      const errorsOf = (figures: Figures): number[] =>
        FIELDS.map((field) => figures[field] / measured[field] - 1);
      const show = (figures: Figures): string =>
        errorsOf(figures)
          .map((error) => `${(100 * error).toFixed(1)}%`)
          .join(", ");
      return {
        name,
        figures: `TTFT, TPOT, total: ${show(calibrated)} at a factor of ${factor.toFixed(2)}; ${show(uncalibrated)} without`,
        ratios: [ALLOWED_ERROR / Math.max(...errorsOf(calibrated).map(Math.abs))],
        target: 1,
      };
    },
  );
}
