import { formatBytes, formatNumber, formatTable } from "@llmkit/cli-kit";
import type { Case } from "@llmkit/results";
import type { Placement, TuningAnswer, TuningResult } from "@llmkit/tuner";
import { hardwareText, placementText } from "./words.js";

type Tuning = TuningResult["tuning"];

export function resultLines({ tuning, cases, warnings }: TuningResult): string[] {
  const { answer, trials, resumed, flag } = tuning;
  if (trials.length === 0) return [];
  const source = trials.some(({ simulated }) => simulated) ? "simulated" : "measured";
  const hardware = warnings.some(({ code }) => code === "no-gpu")
    ? "the server used no GPU"
    : hardwareText(tuning.hardware);
  const sections = [
    trialTable(tuning),
    speedTable(cases.filter(({ params }) => "gpuExperts" in params)),
    tradeTable(tuning, source),
    [
      `Hardware: ${hardware}`,
      ...(answer ? answerLines(flag, answer, source) : []),
      `launches: ${trials.length}${resumed > 0 ? `, ${resumed} of them in earlier runs` : ""}`,
      `Logs: ${tuning.folder}`,
    ],
    answer ? ["Serve with:", answer.command] : [],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function answerLines(
  flag: string,
  { max, failed, recommended, marginBytes }: TuningAnswer,
  source: string,
): string[] {
  const proof = failed ? `${max.value} passed and ${failed.value} lacked memory` : "that is all of them";
  return [
    `max_gpu_experts: ${placementText(flag, max)}, ${source}: ${proof}`,
    `recommended_gpu_experts: ${placementText(flag, recommended)}, confirmed${marginBytes > 0 ? `, with a margin of about ${formatBytes(marginBytes)}` : ""}`,
  ];
}

function trialTable({ trials, flag }: Tuning): string[] {
  const rows = trials.map(({ number, outcome, value, poolTokens, figures, promptTokens, durationS }) => [
    ...[String(number), outcome, String(value), String(poolTokens)],
    ...[figures.poolTokens, promptTokens].map((count) => String(count ?? "-")),
    durationS.toFixed(1),
  ]);
  return formatTable(["trial", "outcome", flag, "pool asked", "pool kept", "prompt", "seconds"], rows, 2);
}

function speedTable(cases: Case[]): string[] {
  const rateOf = ({ metrics }: Case): number => metrics.output_tokens_per_s.value;
  const rows = cases.map((each) => {
    const fewest = cases.find(({ params }) => params.maxConcurrency === each.params.maxConcurrency) as Case;
    const gain = 100 * (rateOf(each) / rateOf(fewest) - 1);
    return [
      ...[each.source, String(each.params.gpuExperts), String(each.params.maxConcurrency)],
      formatNumber(rateOf(each), 1),
      each === fewest ? "" : `${gain < 0 ? "" : "+"}${gain.toFixed(0)}%`,
    ];
  });
  return rows.length > 0
    ? formatTable(["speed", "GPU experts", "requests at once", "tokens/s", "gain"], rows)
    : [];
}

function tradeTable({ answer, sweep, flag }: Tuning, source: string): string[] {
  const shown = (placement: Placement | null): string =>
    placement ? placementText(flag, placement) : "none fits";
  const rows =
    sweep.length > 0
      ? sweep.map(({ poolTokens, max }) => [source, String(poolTokens), shown(max)])
      : (answer?.trade ?? []).map(({ poolTokens, recommended }) => [
          "estimated",
          String(poolTokens),
          shown(recommended),
        ]);
  const header = ["other pools", "tokens", sweep.length > 0 ? "max_gpu_experts" : "recommended_gpu_experts"];
  return rows.length > 0 ? formatTable(header, rows) : [];
}
