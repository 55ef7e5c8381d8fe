import { groupBy } from "@llmkit/core";
import { readExtras } from "@llmkit/results/read-extras";
import type { Block, Tone } from "../model.js";
import type { FullRun } from "../runs.js";
import { figure, numberCell } from "../words.js";

export function trials({ document }: FullRun): Block[] {
  const { tuning } = readExtras(document);
  if (!tuning || tuning.trials.length === 0) return [];
  const { flag, trials, answer } = tuning;
  const sources = [...new Set(trials.map(({ simulated }) => (simulated ? "simulated" : "measured")))];
  const toneOf = (outcome: string): Tone =>
    outcome === "passed" ? "good" : ["gpu-oom", "pool-shrunk"].includes(outcome) ? "bad" : "warn";
  const trade = (answer?.trade ?? []).flatMap(({ poolTokens: x, recommended }) =>
    recommended
      ? { x, y: recommended.gpuExperts, hint: `${figure(x)} tokens: ${recommended.gpuExperts} experts` }
      : [],
  );
  const tooLarge = answer?.trade.find(({ recommended }) => !recommended);
  const blocks: Block[] = [
    {
      ...{ kind: "plot", title: "The search", sources },
      x: { label: "Trial", scale: "steps" },
      y: { label: flag, scale: "zero" },
      series: groupBy(trials, ({ outcome }) => outcome).map((same) => ({
        ...{ name: same[0].outcome, tone: toneOf(same[0].outcome), dots: true, scattered: true },
        lines: [
          same.map(({ number, value, outcome }) => ({
            x: number,
            y: value,
            label: String(value),
            hint: `trial ${number}: ${outcome} at ${value}`,
          })),
        ],
      })),
    },
  ];
  if (trade.length > 0) {
    blocks.push({
      ...{ kind: "plot", title: "Experts to recommend with other KV pools", sources: ["estimated"] },
      x: { label: "Tokens in the pool", scale: "steps" },
      y: { label: "experts/layer", scale: "zero" },
      series: [{ name: "", dots: true, lines: [trade.map((mark) => ({ ...mark, label: figure(mark.y) }))] }],
      note: tooLarge && `Nothing fits beside ${figure(tooLarge.poolTokens)} tokens.`,
    });
  }
  blocks.push({
    ...{ kind: "table", title: "Trials", sources },
    columns: ["Trial", "Outcome", flag, "Pool (tokens)", "Free when ready (GiB)", "Seconds", "Remarks"],
    rows: trials.map(
      ({
        number,
        outcome,
        value,
        poolTokens,
        figures: { freeWhenReadyBytes: free },
        durationS,
        message,
        doubts,
      }) => [
        String(number),
        { text: outcome, tone: toneOf(outcome) },
        ...[value, poolTokens, free && free / 2 ** 30, durationS].map((each) => numberCell(each)),
        [message, ...doubts].filter(Boolean).join("; "),
      ],
    ),
  });
  return blocks;
}
