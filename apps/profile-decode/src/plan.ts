// `profile-decode plan`: sizes a deployment, and prints the answer.
import { type CommandContext, formatNumber, formatTable, runTool } from "@llmkit/cli-kit";
import {
  profilePaths,
  type ReplicaPool,
  type Sizing,
  type SizingOptions,
  sizeDeployment,
} from "@llmkit/profiler";
import { workDirOf } from "./work-dir.js";

export function plan(options: SizingOptions, context: CommandContext): Promise<number> {
  const workDir = workDirOf(options);
  return runTool(context, {
    inputs: profilePaths(workDir),
    run: () => sizeDeployment({ ...options, workDir, signal: context.signal }),
    endLines: ({ sizing }) => [...poolTable(sizing), "", ...basisLines(sizing), ...confirmLines(sizing)],
  });
}

function poolTable({ separate, colocated, unlike, dynamo, percentile }: Sizing): string[] {
  const rows: string[][] = [];
  if (separate) {
    const { prefill, decode, gpus } = separate;
    rows.push(countRow("separate pools", `${prefill.replicas} + ${decode.replicas}`, gpus));
    rows.push(poolRow("  prefill", prefill));
    rows.push(poolRow("  decode", decode));
  } else {
    rows.push(countRow("separate pools", "unreachable"));
  }
  if (colocated) rows.push(poolRow("co-located", colocated));
  else if (unlike.length === 0) rows.push(countRow("co-located", "unreachable"));
  if (dynamo) {
    const { prefillReplicas, decodeReplicas, gpus } = dynamo;
    rows.push(countRow("Dynamo 1.0's planner", `${prefillReplicas} + ${decodeReplicas}`, gpus));
  }
  const header = [
    "estimated",
    "replicas",
    "GPUs",
    `TTFT p${percentile} (ms)`,
    `ITL p${percentile} (ms)`,
    "holds to (requests/s)",
  ];
  return formatTable(header, rows);
}

function poolRow(name: string, { replicas, gpus, ttftMs, itlMs, maxRequestRate }: ReplicaPool): string[] {
  const maxRate = formatNumber(maxRequestRate, 2);
  return [name, String(replicas), String(gpus), formatMs(ttftMs), formatMs(itlMs), maxRate];
}

/** A row that has no latencies and no rate. */
function countRow(name: string, replicas: string, gpus?: number): string[] {
  return [name, replicas, String(gpus ?? ""), "", "", ""];
}

function formatMs(ms: number | undefined): string {
  return ms === undefined ? "" : formatNumber(ms, 1);
}

/** Says what the answer rests on. */
function basisLines({ load, profiles, profileSource, maxBatch, best, dynamo }: Sizing): string[] {
  const [prefill, decode] = profiles;
  const source =
    profileSource === "unknown" ? "Dynamo's, which does not say whether it was measured" : profileSource;
  const lines = [
    `The load is ${load}.`,
    ...profiles.map(({ path, model }) => (model ? `Read ${path}, of ${model}` : `Read ${path}`)),
    `A prefill replica is ${prefill.hardware}.`,
    `A decode replica is ${decode.hardware}. It runs up to ${maxBatch} of these requests at once.`,
    `The profile is ${source}.`,
    `The best that is possible, on an idle replica: TTFT ${formatMs(best.ttftMs)} ms, ITL ${formatNumber(best.itlMs, 2)} ms.`,
  ];
  if (dynamo) {
    lines.push("Dynamo 1.0's planner sizes for the mean, without queueing, the TTFT target or prefix hits.");
  }
  return lines;
}

function confirmLines({ confirm }: Sizing): string[] {
  if (!confirm) return [];
  const lines = ["", "Confirm it on the whole deployment:", confirm.deployment];
  if (confirm.replica && confirm.replica !== confirm.deployment) {
    lines.push("Or on one co-located replica:", confirm.replica);
  }
  return lines;
}
