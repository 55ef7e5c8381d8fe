// The headlines of `llmkit estimate` and `llmkit size`.
import type { Case } from "@llmkit/results";
import type { Extras } from "@llmkit/results/read-extras";
import { formatCount, formatFigure, joinPresent } from "../format.js";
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

export function deploymentsHeadline({
  model,
  load,
  plans,
  rejected,
  commands,
}: Extras["deployments"]): Headline {
  const best = plans.at(0);
  if (!best) {
    const reasons = rejected.map(({ gpu, reason }) => `${gpu}: ${reason}`);
    const note = joinPresent([model, load, ...reasons], " · ");
    return { title: "No deployment meets the targets", tone: "bad", sources: ["estimated"], note, tiles: [] };
  }
  const { gpus, gpuRange, pools, cost } = best;
  const range =
    gpuRange.high === undefined ? `${gpuRange.low} or more` : `${gpuRange.low} to ${gpuRange.high}`;
  const costTiles: Tile[] = cost
    ? [
        { label: "Cost of an hour", value: formatFigure(cost.perHour) },
        { label: "Cost of a million tokens", value: formatFigure(cost.perMillionTokens) },
      ]
    : [];
  const poolNotes = pools.map(
    ({ role, replicas, layout, limit }) =>
      `${formatCount(replicas, role === "colocated" ? "replica" : `${role} replica`)} of ${layout.description}, limited by the ${limit}`,
  );
  return {
    title: `The load needs ${formatCount(gpus, "GPU")}: ${best.name}`,
    note: joinPresent([model, load, ...poolNotes], " · "),
    tiles: [{ label: "GPUs", value: formatFigure(gpus), note: `80%: ${range}` }, ...costTiles],
    command: commands?.launch.map(({ command }) => command).join("\n"),
  };
}
