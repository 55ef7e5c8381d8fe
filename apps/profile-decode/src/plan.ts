import { type CommandContext, formatNumber, formatTable, openSink } from "@llmkit/cli-kit";
import {
  type Pool,
  profilePaths,
  type Sizing,
  type SizingOptions,
  type SizingResult,
  sizeDeployment,
} from "@llmkit/profiler";
import { flagNames, type PlanFlags, workDirOf } from "./flags.js";

export async function plan(args: PlanFlags, { terminal }: CommandContext): Promise<number> {
  const workDir = workDirOf(args);
  const sink = await openSink({ ...args, inputs: profilePaths(workDir) }, terminal, {
    flagNames,
    showCase: () => [],
    showEnd: (result) => sizingLines((result as SizingResult).sizing),
  });
  const { isl, osl, percentile, routing, seed } = args;
  const options: Partial<SizingOptions> = {
    ...{ isl, osl, percentile, routing, seed },
    workDir,
    requestRate: args["request-rate"],
    ttftMs: args["ttft-ms"],
    itlMs: args["itl-ms"],
    prefixHitRate: args["prefix-hit-rate"],
    prefillGpus: args["prefill-gpus"],
    decodeGpus: args["decode-gpus"],
    maxRunningRequests: args["max-running-requests"],
  };
  return sink.finish(await sizeDeployment(options as SizingOptions));
}

function sizingLines({
  separate,
  colocated,
  unlike,
  maxBatch,
  dynamo,
  best,
  percentile,
  profileSource,
  profiles,
  confirm,
}: Sizing): string[] {
  const time = (ms: number | undefined): string => (ms === undefined ? "" : formatNumber(ms, 1));
  const row = (name: string, { replicas, gpus, ttftMs, itlMs, maxRequestRate }: Pool): string[] => [
    ...[name, String(replicas), String(gpus), time(ttftMs), time(itlMs)],
    formatNumber(maxRequestRate, 2),
  ];
  const bare = (name: string, replicas: string, gpus: number | string): string[] => [
    name,
    replicas,
    String(gpus),
    "",
    "",
    "",
  ];
  const rows = [
    ...(separate
      ? [
          bare("separate pools", `${separate.prefill.replicas} + ${separate.decode.replicas}`, separate.gpus),
          row("  prefill", separate.prefill),
          row("  decode", separate.decode),
        ]
      : [bare("separate pools", "unreachable", "")]),
    ...(colocated ? [row("co-located", colocated)] : []),
    ...(!colocated && unlike.length === 0 ? [bare("co-located", "unreachable", "")] : []),
    ...(dynamo
      ? [bare("Dynamo's planner", `${dynamo.prefillReplicas} + ${dynamo.decodeReplicas}`, dynamo.gpus)]
      : []),
  ];
  return [
    ...formatTable(
      [
        "estimated",
        "replicas",
        "GPUs",
        `TTFT p${percentile} (ms)`,
        `ITL p${percentile} (ms)`,
        "holds to (requests/s)",
      ],
      rows,
    ),
    "",
    ...profiles.map(({ path: file, model }) => `Read ${file}${model ? `, of ${model}` : ""}`),
    `A prefill replica is ${profiles[0].hardware}.`,
    `A decode replica is ${profiles[1].hardware}. It runs up to ${maxBatch} of these requests at once.`,
    `The profile is ${profileSource === "unknown" ? "Dynamo's, which does not say whether it was measured" : profileSource}.`,
    `The best that is possible, on an idle replica: TTFT ${time(best.ttftMs)} ms, ITL ${formatNumber(best.itlMs, 2)} ms.`,
    ...(dynamo
      ? ["Dynamo's planner sizes for the mean, without queueing, the TTFT target or prefix hits."]
      : []),
    ...(confirm ? ["", "Confirm it on the whole deployment:", confirm.deployment] : []),
    ...(confirm?.replica && confirm.replica !== confirm.deployment
      ? ["Or on one co-located replica:", confirm.replica]
      : []),
  ];
}
