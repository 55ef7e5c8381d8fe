import { formatNumber, formatTable } from "@llmkit/cli-kit";
import { formatBytes } from "@llmkit/core";
import type { Case, Placement, Tuning, TuningAnswer, TuningResult } from "@llmkit/results";
import { describePlacement } from "@llmkit/tuner";
import { hardwareText } from "./hardware-text.js";

export function resultLines(result: TuningResult): string[] {
  const { tuning, cases } = result;
  if (tuning.trials.length === 0) return [];
  const source = tuning.trials.some(({ simulated }) => simulated) ? "simulated" : "measured";
  const sections = [
    trialTable(tuning),
    speedTable(cases.filter(({ params }) => "gpuExperts" in params)),
    otherPoolsTable(tuning, source),
    summaryLines(result, source),
    tuning.answer ? ["Serve with:", tuning.answer.command] : [],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function summaryLines({ tuning, warnings }: TuningResult, source: string): string[] {
  const { answer, trials, resumed, flag } = tuning;
  const usedNoGpu = warnings.some(({ code }) => code === "no-gpu");
  const earlier = resumed > 0 ? `, ${resumed} of them in earlier runs` : "";
  return [
    `Hardware: ${usedNoGpu ? "the server used no GPU" : hardwareText(tuning.hardware)}`,
    ...(answer ? answerLines(flag, answer, source) : []),
    `launches: ${trials.length}${earlier}`,
    `Logs: ${tuning.folder}`,
  ];
}

function answerLines(
  flag: string,
  { max, failed, recommended, marginBytes }: TuningAnswer,
  source: string,
): string[] {
  const proof = failed ? `${max.value} passed and ${failed.value} lacked memory` : "that is all of them";
  const margin = marginBytes > 0 ? `, with a margin of about ${formatBytes(marginBytes)}` : "";
  return [
    `max_gpu_experts: ${describePlacement(flag, max)}, ${source}: ${proof}`,
    `recommended_gpu_experts: ${describePlacement(flag, recommended)}, confirmed${margin}`,
  ];
}

function trialTable({ trials, flag }: Tuning): string[] {
  const rows = trials.map((trial) => [
    String(trial.number),
    trial.outcome,
    String(trial.value),
    String(trial.poolTokens),
    String(trial.figures.poolTokens ?? "-"),
    String(trial.promptTokens ?? "-"),
    trial.durationS.toFixed(1),
  ]);
  return formatTable(["trial", "outcome", flag, "pool asked", "pool kept", "prompt", "seconds"], rows, 2);
}

/** The cases come in the order of their experts, so the first at each concurrency is the baseline for the gain. */
function speedTable(cases: Case[]): string[] {
  if (cases.length === 0) return [];
  const rows = cases.map((each) => {
    const baseline = cases.find(({ params }) => params.maxConcurrency === each.params.maxConcurrency) ?? each;
    return [
      each.source,
      String(each.params.gpuExperts),
      String(each.params.maxConcurrency),
      formatNumber(tokensPerS(each), 1),
      each === baseline ? "" : gainText(each, baseline),
    ];
  });
  return formatTable(["speed", "GPU experts", "requests at once", "tokens/s", "gain"], rows);
}

function tokensPerS({ metrics }: Case): number {
  return metrics.output_tokens_per_s.value;
}

function gainText(measured: Case, baseline: Case): string {
  const percent = 100 * (tokensPerS(measured) / tokensPerS(baseline) - 1);
  return `${percent < 0 ? "" : "+"}${percent.toFixed(0)}%`;
}

/** The proved maximums of a sweep, or without one the estimated recommendations. */
function otherPoolsTable({ answer, sweep, flag }: Tuning, source: string): string[] {
  const fitText = (placement: Placement | null): string =>
    placement ? describePlacement(flag, placement) : "none fits";
  if (sweep.length > 0) {
    const rows = sweep.map(({ poolTokens, max }) => [source, String(poolTokens), fitText(max)]);
    return formatTable(["other pools", "tokens", "max_gpu_experts"], rows);
  }
  if (!answer || answer.trade.length === 0) return [];
  const rows = answer.trade.map(({ poolTokens, recommended }) => [
    "estimated",
    String(poolTokens),
    fitText(recommended),
  ]);
  return formatTable(["other pools", "tokens", "recommended_gpu_experts"], rows);
}
