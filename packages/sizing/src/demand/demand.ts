// Reads a load and its targets from the options, and says them in words and as a bench-serving command.
import { basename } from "node:path";
import { type CheckedOptions, type OptionErrorClass, paramsOf, refuseOptions } from "@llmkit/core";
import { givenBlockSize } from "@llmkit/load/option-table";
import type { Warning } from "@llmkit/results";
import { demandOptions } from "../option-table.js";
import { rounded } from "./rounded.js";
import { gapShape, syntheticWorkload } from "./synthetic.js";
import { openTraceLoad } from "./trace.js";
import type { Workload } from "./workload.js";

// A confirming run lasts this long and has this many requests at the least, so that its percentiles have settled.
const MIN_DURATION_S = 120;
const MIN_REQUESTS = 500;
/** Gamma gaps of this shape are already as good as constant. */
const MAX_BURSTINESS = 1000;

export type DemandSettings = CheckedOptions<typeof demandOptions>;

/** With a trace, the rate and the lengths are its means. */
export interface Demand extends DemandSettings {
  requestRate: number;
  isl: number;
  osl: number;
  workload: Workload;
  /** With a trace, the flags with which bench-serving replays it. */
  replayFlags?: string[];
  /** For a case's `params`. */
  params: Record<string, unknown>;
  warnings: Warning[];
}

/** `errorClass` makes the errors for options that are missing or that clash. */
export async function readDemand(
  settings: DemandSettings,
  errorClass: OptionErrorClass,
  signal?: AbortSignal,
): Promise<Demand> {
  const { trace, requestRate, isl, osl } = settings;
  const params = paramsOf(demandOptions, settings);
  if (trace === undefined) {
    const required = (option: string, value: number | undefined): number => {
      if (value !== undefined) return value;
      const problem = "is required, unless a trace gives the load";
      throw new errorClass("invalid-option", `${option} ${problem}`, { option, problem });
    };
    const stated = {
      requestRate: required("requestRate", requestRate),
      isl: required("isl", isl),
      osl: required("osl", osl),
    };
    return {
      ...settings,
      ...stated,
      workload: syntheticWorkload({ ...settings, ...stated }),
      params,
      warnings: [],
    };
  }

  const given = { ...settings, prefixHitRate: settings.prefixHitRate || undefined };
  refuseOptions(
    given,
    ["isl", "osl", "lengthSpread", "burstiness", "prefixHitRate"],
    "without a trace",
    errorClass,
  );
  const load = { ...settings, trace, traceBlockSize: givenBlockSize(settings) };
  const { workload, fileSlowdown, replayFlags, warnings } = await openTraceLoad(load, signal);
  return {
    ...settings,
    replayFlags,
    requestRate: workload.requestRate,
    isl: Math.round(workload.meanInput),
    osl: Math.max(2, Math.round(workload.meanOutput)),
    workload,
    params: { ...params, traceFile: basename(trace), mooncakeSlowdownFactor: rounded(fileSlowdown) },
    warnings,
  };
}

export function describeDemand(demand: Demand): string {
  const { trace, requestRate, isl, osl, lengthSpread, burstiness, workload, percentile, ttftMs, itlMs } =
    demand;
  const cachedPercent = Math.round((100 * workload.meanCached) / workload.meanInput);
  const load = [
    `${rounded(requestRate)} requests/s of ${isl} tokens in and ${osl} out`,
    trace && `on average in ${basename(trace)}`,
    lengthSpread && `± ${rounded(100 * lengthSpread)}%`,
    burstiness && `burstiness ${burstiness}`,
    cachedPercent > 0 && `${trace ? "up to " : ""}${cachedPercent}% of each prompt cached`,
  ];
  return `${load.filter(Boolean).join(", ")}; at p${percentile}, TTFT within ${ttftMs} ms and ITL within ${itlMs} ms`;
}

/** Sends the load to the whole deployment, and where it can, one replica's share of it to one of `replicas`. */
export function confirmingCommands(
  demand: Demand,
  replicas?: number,
): { deployment: string; replica?: string } {
  const commandWith = (flags: string[]): string =>
    [
      "bench-serving --base-url URL",
      ...flags,
      `--ttft-ms ${demand.ttftMs}`,
      `--tpot-ms ${demand.itlMs}`,
    ].join(" ");
  if (demand.replayFlags) return { deployment: commandWith(demand.replayFlags) };
  return {
    deployment: commandWith(syntheticFlags(demand, 1)),
    replica: replicas === undefined ? undefined : commandWith(syntheticFlags(demand, replicas)),
  };
}

function syntheticFlags(demand: Demand, replicas: number): string[] {
  const rate = rounded(demand.requestRate / replicas);
  const flags = [`--request-rate ${rate}`];
  const shape = Math.min(gapShape(demand, replicas), MAX_BURSTINESS);
  if (shape !== 1) flags.push(`--arrival gamma --burstiness ${rounded(shape)}`);
  return [...flags, ...lengthFlags(demand, Math.max(MIN_REQUESTS, Math.ceil(MIN_DURATION_S * rate)))];
}

function lengthFlags({ isl, osl, prefixHitRate, lengthSpread = 0 }: Demand, requests: number): string[] {
  const prefixTokens = Math.min(isl - 1, Math.round(prefixHitRate * isl));
  // bench-serving takes the longest length, and the shortest as a share of it.
  const longest = (mean: number): number => Math.round(mean * (1 + lengthSpread));
  const rangeRatio = rounded((1 - lengthSpread) / (1 + lengthSpread));
  if (prefixTokens === 0) {
    return [
      `--random-input-len ${longest(isl)}`,
      `--random-output-len ${longest(osl)}`,
      `--random-range-ratio ${rangeRatio}`,
      `--num-prompts ${requests}`,
    ];
  }
  return [
    "--dataset-name generated-shared-prefix",
    "--gsp-num-groups 1",
    `--gsp-prompts-per-group ${requests}`,
    `--gsp-system-prompt-len ${prefixTokens}`,
    `--gsp-question-len ${isl - prefixTokens}`,
    `--gsp-output-len ${osl}`,
  ];
}
