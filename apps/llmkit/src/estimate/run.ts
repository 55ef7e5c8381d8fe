// `llmkit estimate`: estimates a replica, and prints the answer.
import { type CommandContext, formatNumber, formatTable, runTool } from "@llmkit/cli-kit";
import { formatBytes } from "@llmkit/core";
import {
  type Breakdown,
  type Calibration,
  type Estimate,
  type EstimateOptions,
  type EstimateResult,
  estimateServing,
} from "@llmkit/sizing";

const TPOT_PARTS: Record<keyof Breakdown["tpot"], string> = {
  dense: "dense weights",
  experts: "routed experts",
  attention: "attention",
  collectives: "collectives",
  smallKernels: "small kernels",
  host: "scheduler and sampler",
  prefills: "other requests' prefills",
};
const TTFT_PARTS: Record<keyof Breakdown["ttft"], string> = {
  frontEnd: "HTTP and tokeniser",
  prefill: "its own prefill",
  firstWave: "all clients starting at once",
  queue: "waiting for other requests",
};

export function estimate(options: EstimateOptions, context: CommandContext): Promise<number> {
  return runTool(context, {
    run: () => estimateServing({ ...options, signal: context.signal }),
    endLines: (result) => [
      `${result.estimate.model} on ${result.estimate.layout.description}`,
      `Means for requests of ${options.isl} tokens in and ${options.osl} out, with their 80% intervals:`,
      "",
      ...figureTable(result),
      "",
      ...breakdownTable(result),
      "",
      ...basisLines(result.estimate),
    ],
  });
}

function figureTable({ cases }: EstimateResult): string[] {
  const rows = cases.map(({ name, metrics }) => {
    const cell = (stem: string, unit: string, decimals: number): string => {
      const figure = (end: string): string => formatNumber(metrics[`${stem}${end}_${unit}`].value, decimals);
      return `${figure("")} (${figure("_low")} to ${figure("_high")})`;
    };
    return [name, cell("tpot", "ms", 1), cell("ttft", "ms", 0), cell("output_tokens", "per_s", 0)];
  });
  return formatTable(["estimated", "TPOT (ms)", "TTFT (ms)", "output tokens/s"], rows);
}

function breakdownTable({ cases, estimate: { breakdowns } }: EstimateResult): string[] {
  const rowsOf = <Part extends string>(
    latency: string,
    labels: Record<Part, string>,
    columns: Record<Part, number>[],
  ): string[][] =>
    (Object.keys(labels) as Part[])
      .filter((part) => columns.some((parts) => parts[part] > 0))
      .map((part) => [
        `${latency}: ${labels[part]}`,
        ...columns.map((parts) => formatNumber(parts[part], 1)),
      ]);
  return formatTable(
    ["where the time goes (ms)", ...cases.map(({ name }) => name)],
    [
      ...rowsOf(
        "TPOT",
        TPOT_PARTS,
        breakdowns.map(({ tpot }) => tpot),
      ),
      ...rowsOf(
        "TTFT",
        TTFT_PARTS,
        breakdowns.map(({ ttft }) => ttft),
      ),
    ],
  );
}

function basisLines({ memory, breakdowns, doubts, calibration }: Estimate): string[] {
  const { expertBytes, otherWeightBytes, kvBytes, reservedBytes } = memory;
  const weights =
    expertBytes > 0
      ? `${formatBytes(expertBytes)} of experts, ${formatBytes(otherWeightBytes)} of other weights`
      : `${formatBytes(otherWeightBytes)} of weights`;
  return [
    `Each GPU holds ${weights} and ${formatBytes(kvBytes)} of KV cache, and keeps ${formatBytes(reservedBytes)} in reserve.`,
    `Up to ${formatNumber(breakdowns[0].maxRunning, 0)} of these requests run at once.`,
    ...doubts.map((doubt) => `The intervals are wider, since ${doubt}.`),
    ...(calibration ? calibrationLines(calibration) : []),
  ];
}

function calibrationLines({ points, tpot, ttft }: Calibration): string[] {
  const line = (name: string, { ratio, verdict }: Calibration["tpot"]): string =>
    `The measured ${name} is ${ratio.toFixed(2)} times the uncorrected estimate, which is ${verdict === "normal" ? verdict : `${verdict} than normal`} for this hardware.`;
  const loads = points.length === 1 ? "1 measured load" : `${points.length} measured loads`;
  return [
    `The estimate is corrected with ${loads}.`,
    line("TPOT", tpot),
    ...(ttft ? [line("TTFT", ttft)] : []),
  ];
}
