// The headline of `llmkit estimate`.
import type { Case } from "@llmkit/results";
import type { Extras } from "@llmkit/results/read-extras";
import { formatFigure, joinPresent } from "../format.js";
import { getOwn } from "../lists.js";
import type { Headline, Tile } from "../outline-types.js";

const ESTIMATED_FIGURES = [
  { label: "TPOT", stem: "tpot", suffix: "ms", unit: "ms" },
  { label: "TTFT", stem: "ttft", suffix: "ms", unit: "ms" },
  { label: "Output", stem: "output_tokens", suffix: "per_s", unit: "tokens/s" },
];

/** The tiles are of the last case. */
export function estimateHeadline(estimate: Extras["estimate"], cases: Case[]): Headline {
  const { model, layout, doubts, calibration } = estimate;
  const { name, metrics = {} } = cases.at(-1) ?? {};
  const tiles = ESTIMATED_FIGURES.flatMap(({ label, stem, suffix, unit }): Tile[] => {
    const [value, low, high] = ["", "_low", "_high"].map(
      (end) => getOwn(metrics, `${stem}${end}_${suffix}`)?.value,
    );
    if (value === undefined || low === undefined || high === undefined) return [];
    return [
      { label, value: formatFigure(value), unit, note: `80%: ${formatFigure(low)} to ${formatFigure(high)}` },
    ];
  });
  const notes = [
    model,
    name,
    calibration &&
      `Corrected with measurements whose TPOT is ${formatFigure(calibration.tpot.ratio)} times the estimate (${calibration.tpot.verdict})`,
    ...doubts.map((doubt) => `Wider intervals, since ${doubt}`),
  ];
  return { title: layout.description, note: joinPresent(notes, " · "), tiles };
}
